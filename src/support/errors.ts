import { maskUrls } from './urls';

export interface ErrorDetails {
  /** What the user can do next, as a sentence. */
  hint?: string;
  /** The output or log lines that show the cause. */
  evidence?: string;
  cause?: unknown;
}

/** A failure in words for the user. The message says what failed and where. URLs are masked. */
export class SlipwayError extends Error {
  readonly hint: string | undefined;
  readonly evidence: string | undefined;

  constructor(message: string, details: ErrorDetails = {}) {
    super(maskUrls(message), { cause: details.cause });
    this.name = new.target.name;
    this.hint = details.hint && maskUrls(details.hint);
    this.evidence = details.evidence && maskUrls(details.evidence);
  }
}

/** The user asked to stop. Reported quietly. */
export class CancelledError extends SlipwayError {
  constructor() {
    super('Cancelled.');
  }
}

export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new CancelledError();
}

export function isCancellation(error: unknown): boolean {
  return error instanceof CancelledError || (error instanceof Error && error.name === 'AbortError');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node.js system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const hasCode = typeof error === 'object' && error !== null && 'code' in error;
  return hasCode && typeof error.code === 'string' ? error.code : undefined;
}

/** Message, evidence and next step as plain text. */
export function describeError(error: unknown): string {
  if (!(error instanceof SlipwayError)) return maskUrls(messageOf(error));
  const evidence = error.evidence?.trimEnd().replace(/^/gm, '  | ');
  return [error.message, evidence, error.hint].filter(Boolean).join('\n');
}
