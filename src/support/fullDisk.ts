/** Distinguishes a full disk on this computer from a full disk on a machine. */
import { codeOf, messageOf, SlipwayError } from './errors';

const NO_ROOM = ['ENOSPC', 'EDQUOT'];

export class FullDiskError extends SlipwayError {
  static override readonly code = 'disk-full';

  constructor(evidence: string) {
    super('A disk on this computer is full.', {
      evidence,
      hint: 'Free some space on the disks that hold SLIPWAY_HOME, the temporary folder and the output file. Then run the command again.',
    });
  }
}

/** Errors with these codes come only from this computer's file system. */
export function asFullDisk(error: unknown): FullDiskError | undefined {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof FullDiskError) return cause;
    if (NO_ROOM.includes(codeOf(cause) ?? '')) return new FullDiskError(messageOf(error));
  }
  return undefined;
}
