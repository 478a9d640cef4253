/** Tells a full disk on this computer from one on a machine. */
import { codeOf, messageOf, SlipwayError } from './errors';

const NO_ROOM = ['ENOSPC', 'EDQUOT'];

export class FullDiskError extends SlipwayError {
  static override readonly code = 'disk-full';

  constructor(evidence: string) {
    super('The disk of this computer is full.', {
      evidence,
      hint: 'Free some space where SLIPWAY_HOME, the temporary folder and the output file are. Then run the command again.',
    });
  }
}

/** Only this computer's own file system gives errors with these codes. */
export function asFullDisk(error: unknown): FullDiskError | undefined {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof FullDiskError) return cause;
    if (NO_ROOM.includes(codeOf(cause) ?? '')) return new FullDiskError(messageOf(error));
  }
  return undefined;
}
