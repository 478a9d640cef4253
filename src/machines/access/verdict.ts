/** How a guest's first boot went, from cloud-init's own files and log. */
import { z } from 'zod';
import { printable } from '../../support/lines';

export interface Verdict {
  /** `unfinished`: output stopped before the end. `absent`: the guest does not run cloud-init. */
  outcome: 'done' | 'warnings' | 'failed' | 'unfinished' | 'absent';
  /** One sentence. */
  summary: string;
  /** cloud-init's own errors, then its warnings. */
  problems: string[];
  /** What the failing modules printed, or the last lines if it is unfinished. */
  cause: string[];
}

export const CAUSE_LINES = 15;
export const FINISHED_LINE = /^Cloud-init v\. \S+ finished at /;
export const BOOT_LINE = /^Cloud-init v\. \S+ running 'init-local'/;
const STAGE_LINE = /^Cloud-init v\. \S+ running '/;
const FAILURE_LINE = /\[WARNING\]: Running module (\S+) .*failed$/;
const WARNING_LINE = /\[(?:WARNING|ERROR|CRITICAL)\]: (.*)/;

const texts = z.array(z.string()).catch([]);
const stage = z
  .object({ errors: texts, recoverable_errors: z.record(z.string(), texts).catch({}) })
  .catch({ errors: [], recoverable_errors: {} });
const report = z.object({ v1: z.record(z.string(), z.unknown()) });

function parseReport(text: string | undefined): Record<string, unknown> | undefined {
  try {
    return report.parse(JSON.parse(text ?? '')).v1;
  } catch {
    return undefined;
  }
}

/** The log keeps every boot, and the result files only the last. */
function lastBoot(log: string[]): string[] {
  return log.slice(
    Math.max(
      log.findLastIndex((line) => BOOT_LINE.test(line)),
      0,
    ),
  );
}

/** A module's output has no heading, so this takes the lines of its stage before the failure. */
function failingLines(log: string[]): string[] {
  const cause: string[] = [];
  let start = 0;
  for (const [index, line] of log.entries()) {
    if (STAGE_LINE.test(line)) start = index + 1;
    if (!FAILURE_LINE.test(line)) continue;
    cause.push(...log.slice(Math.max(start, index - CAUSE_LINES), index + 1));
    start = index + 1;
  }
  return cause;
}

function judge(name: string, errors: string[], warnings: string[], log: string[]): Verdict {
  const problems = [...new Set([...errors, ...warnings])].map(printable);
  if (errors.length === 0) {
    const outcome = warnings.length > 0 ? 'warnings' : 'done';
    const how = outcome === 'done' ? 'without errors' : 'with warnings';
    return { outcome, summary: `cloud-init finished on ${name} ${how}.`, problems, cause: [] };
  }
  const modules = new Set([
    ...errors.flatMap((error) => /^\('([\w-]+)'/.exec(error)?.[1] ?? []),
    ...log.flatMap((line) => FAILURE_LINE.exec(line)?.[1] ?? []),
  ]);
  const where = modules.size > 0 ? `, in ${[...modules].join(', ')}` : '';
  const cause = failingLines(log);
  return {
    outcome: 'failed',
    summary: `cloud-init failed on ${name}${where}.`,
    problems,
    cause: cause.length > 0 ? cause : log.slice(-CAUSE_LINES),
  };
}

/** From `result.json` and `status.json`, which stay when cloud-init is disabled. */
export function verdictOfFiles(
  name: string,
  files: { result: string; status: string | undefined },
  log: string[],
): Verdict {
  const stages = Object.values(parseReport(files.status) ?? {}).map((part) => stage.parse(part));
  const errors = [
    ...texts.parse(parseReport(files.result)?.errors),
    ...stages.flatMap((part) => part.errors),
  ];
  const warnings = stages.flatMap((part) => Object.values(part.recoverable_errors).flat());
  return judge(name, errors, warnings, lastBoot(log));
}

/** For a guest whose files cannot be read. */
export function verdictOfLog(name: string, log: string[]): Verdict {
  const lines = lastBoot(log);
  const messages = (from: string[]): string[] =>
    from.flatMap((line) => WARNING_LINE.exec(line)?.[1] ?? []);
  const errors = messages(lines.filter((line) => FAILURE_LINE.test(line)));
  return judge(name, errors, messages(lines), lines);
}

export function plainVerdict(outcome: Verdict['outcome'], summary: string): Verdict {
  return { outcome, summary, problems: [], cause: [] };
}

/** The verdict as lines to append to a log. */
export function describeVerdict({ summary, problems, cause }: Verdict): string[] {
  const quoted = cause.map((line) => `  | ${line}`);
  const listed = problems.map((problem) => `  - ${problem.replaceAll('\n', ' ')}`);
  return [summary, ...listed, ...quoted];
}
