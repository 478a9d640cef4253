import { SlipwayError, type ErrorDetails } from '../support/errors';
import { hintFor } from './hints';

/** Proxmox answered a request with an error. */
export class ProxmoxError extends SlipwayError {
  static override readonly code = 'proxmox-refused';

  /** The transient errors from earlier attempts at the same request. */
  readonly earlierReasons: string[] = [];

  constructor(
    message: string,
    readonly status: number,
    /** In Proxmox's own words. */
    readonly reason: string,
    details?: ErrorDetails,
  ) {
    super(message, details);
  }
}

/** A request got no reply from the host that was to handle it. A write may have run. */
export class LostReplyError extends SlipwayError {
  static override readonly code = 'no-answer';
}

const EVIDENCE_LINES = 20;

export class TaskFailedError extends SlipwayError {
  static override readonly code = 'proxmox-task-failed';

  constructor(
    /** The task and its host, as the subject of a sentence. */
    subject: string,
    /** The task's exit status. */
    readonly reason: string,
    readonly log: readonly string[],
  ) {
    super(`${subject} failed: ${reason}`, {
      evidence: log.slice(-EVIDENCE_LINES).join('\n') || undefined,
      hint:
        hintFor(reason) ??
        "Fix the cause, then try again. The full log is in the host's Task History in Proxmox.",
    });
  }
}

/** Whether Proxmox refused a call or failed a task with a reason that matches `pattern`. */
export function hasReason(error: unknown, pattern: RegExp): boolean {
  const isFromProxmox = error instanceof ProxmoxError || error instanceof TaskFailedError;
  return isFromProxmox && pattern.test(error.reason);
}

export function isForbidden(error: unknown): boolean {
  if (error instanceof ProxmoxError && error.status === 403) return true;
  return hasReason(error, /Permission check failed|only root can/i);
}

/** The guest, storage, volume or pool does not exist, at least on the host that was asked. */
export function isMissing(error: unknown): boolean {
  return hasReason(error, /does not exist|no such (VM|volume|logical volume)/i);
}

export function isLockTimeout(error: unknown): boolean {
  return hasReason(error, /can't lock file.*got timeout|got lock request timeout/s);
}

export function isVmidTaken(error: unknown): boolean {
  // A clone task checks only its own host's VMs. Any other VMID conflict fails its first write.
  if (hasReason(error, /qemu-server\/\d+\.conf.*File exists/)) return true;
  return hasReason(error, /\b(VM|CT) \d+ already exists|\d+:? (- )?config file already exists/);
}

/** The tag that User Tag Access or Registered Tags forbids this user to add or remove. */
export function refusedTagIn(error: unknown): string | undefined {
  if (!(error instanceof ProxmoxError || error instanceof TaskFailedError)) return undefined;
  return /for modifying tag '([^']+)'/.exec(error.reason)?.[1];
}

export function isStaleDigest(error: unknown): boolean {
  return hasReason(error, /file changed? by other user/);
}
