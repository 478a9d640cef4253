import type { Problem, SpecPath } from '../spec/model';
import { closest, error as specError } from '../spec/problems';
import { maskUrls } from '../support/urls';

type Report = (path: SpecPath, message: string, suggestion?: string) => Problem;

/** `error` and `warning` for one family of checks. */
export function problemsWith(
  family: Pick<Problem, 'code' | 'subject'>,
): Record<Problem['severity'], Report> {
  return {
    error: (...parts) => ({ ...specError(...parts), ...family }),
    warning: (...parts) => ({ ...specError(...parts), ...family, severity: 'warning' }),
  };
}

export const { error, warning } = problemsWith({ code: 'preflight' });

/** Adds the names that would do in place of `written`. One that it may be a slip for leads. */
export function offering(problem: Problem, written: string, names: string[]): Problem {
  const likeliest = closest(written, names);
  return { ...problem, choices: [...new Set([...(likeliest ? [likeliest] : []), ...names])] };
}

export function isProblem(result: object): result is Problem {
  return 'severity' in result;
}

export function hasErrors(problems: readonly Pick<Problem, 'severity'>[]): boolean {
  return problems.some((problem) => problem.severity === 'error');
}

/** The machines of a pool often share a fault, which is then reported once. */
export function withoutRepeats(problems: Problem[]): Problem[] {
  const keyed = problems.map((problem) => [JSON.stringify(problem), problem] as const);
  return [...new Map(keyed).values()];
}

/** A change that a running cluster cannot take. The text says why, and what to do. */
export function impossible(path: SpecPath, text: string): Problem {
  return { ...error(path, `Impossible: ${text}`), code: 'impossible-change' };
}

export function newMachinesOnly(path: SpecPath, text: string): Problem {
  const detail = maskUrls(text);
  return { ...warning(path, `New machines only: ${text}`), code: 'new-machines-only', detail };
}
