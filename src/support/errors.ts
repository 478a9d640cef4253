import type { ErrorCode } from './codes';
import {
  commandLineWording,
  mapHint,
  wordHint,
  type ActionWording,
  type Hint,
  type HintPart,
} from './hints';
import { maskUrls } from './urls';

/** What Slipway found when it inspected a machine after a step failed on it. */
export interface Diagnosis {
  /** The failure's own message and output. */
  failure: string;
  output: string;
  /** Each entry completes the phrase "Likely cause:". */
  causes: string[];
  logs: { title: string; text: string }[];
}

export interface ErrorDetails {
  /** The default is the code of the error's class. */
  code?: ErrorCode;
  hint?: Hint;
  /** The output or log lines that show the cause. */
  evidence?: string;
  diagnosis?: Diagnosis;
  cause?: unknown;
}

/** An error for the user to read. The message says what failed and where. URLs are masked. */
export class SlipwayError extends Error {
  static readonly code: ErrorCode = 'failed';
  readonly code: ErrorCode;
  readonly hintParts: HintPart[];
  /** The hint, worded for the command line. */
  readonly hint: string | undefined;
  readonly evidence: string | undefined;
  /** The parts that the message and the evidence were built from. */
  readonly diagnosis: Diagnosis | undefined;

  constructor(message: string, details: ErrorDetails = {}) {
    super(maskUrls(message), { cause: details.cause });
    this.name = new.target.name;
    this.code = details.code ?? new.target.code;
    this.hintParts = mapHint(details.hint, maskUrls);
    this.hint = wordHint(this.hintParts, commandLineWording);
    this.evidence = details.evidence && maskUrls(details.evidence);
    this.diagnosis = details.diagnosis && mapDiagnosis(details.diagnosis, maskUrls);
  }
}

export function mapDiagnosis(diagnosis: Diagnosis, change: (text: string) => string): Diagnosis {
  return {
    failure: change(diagnosis.failure),
    output: change(diagnosis.output),
    causes: diagnosis.causes.map(change),
    logs: diagnosis.logs.map(({ title, text }) => ({ title: change(title), text: change(text) })),
  };
}

/** The user asked to stop. Reported quietly. */
export class CancelledError extends SlipwayError {
  static override readonly code = 'cancelled';

  constructor() {
    super('Cancelled.');
  }
}

/** Converts any error to a `SlipwayError`, to read its code, hint and evidence. */
export function asSlipwayError(error: unknown): SlipwayError {
  if (error instanceof SlipwayError) return error;
  const code = isCancellation(error) ? 'cancelled' : 'failed';
  return new SlipwayError(messageOf(error), { code, cause: error });
}

/** The details for a new error that wraps `cause` with a different message. */
export function detailsOf(cause: unknown): ErrorDetails {
  const { code, hintParts, evidence } = asSlipwayError(cause);
  return { code, hint: hintParts, evidence, cause };
}

/** Whether the error, or any of its causes, has one of the codes. */
export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  if (!(error instanceof Error)) return false;
  if (error instanceof SlipwayError && codes.includes(error.code)) return true;
  const causes: unknown[] = error instanceof AggregateError ? error.errors : [error.cause];
  return causes.some((cause) => hasCode(cause, ...codes));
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
  if (error instanceof SlipwayError) return undefined;
  const isCoded = typeof error === 'object' && error !== null && 'code' in error;
  return isCoded && typeof error.code === 'string' ? error.code : undefined;
}

/** Message, evidence and next step as plain text. */
export function describeError(error: unknown): string {
  return describeErrorWith(error, commandLineWording);
}

export function describeErrorWith(error: unknown, wording: ActionWording): string {
  if (!(error instanceof SlipwayError)) return maskUrls(messageOf(error));
  const evidence = error.evidence?.trimEnd().replace(/^/gm, '  | ');
  return [error.message, evidence, wordHint(error.hintParts, wording)].filter(Boolean).join('\n');
}

/** The same text on one line, for use inside a problem's message. */
export function describeInLine(error: unknown): string {
  return describeError(error).replaceAll('\n', ' ');
}
