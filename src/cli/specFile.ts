import { openSpecFile } from '../operations/validate';
import type { ClusterSpec, LocatedProblem } from '../spec/model';
import type { ParsedSpec } from '../spec/parse';
import { inFileOrder } from '../spec/problems';
import { printable } from '../support/lines';
import type { Invocation } from './action';
import { paint, printJson, tell } from './terminal';

export interface SpecFile extends ParsedSpec {
  path: string;
  folder: string;
  spec: ClusterSpec;
}

export function problemsJson(problems: LocatedProblem[]): object[] {
  return inFileOrder(problems).map(({ severity, code, message, file, line, column }) => ({
    severity,
    code,
    message,
    file,
    line,
    column,
  }));
}

export function tellProblems(path: string, problems: LocatedProblem[]): void {
  for (const { severity, message, file = path, line, column } of inFileOrder(problems)) {
    const label = paint(severity === 'error' ? 'red' : 'yellow', severity, process.stderr);
    tell(`${printable(file)}:${line}:${column}: ${label}: ${printable(message)}`);
  }
}

/** Reads the spec that a command names. If it has errors, reports them and returns nothing. */
export async function loadSpec(invocation: Invocation): Promise<SpecFile | undefined> {
  const { args, options } = invocation;
  const [path = ''] = args;
  const parsed = await openSpecFile(path);
  if (parsed.spec) {
    invocation.opened = { spec: parsed.spec, specFolder: parsed.folder };
    return { ...parsed, spec: parsed.spec, path };
  }
  tellProblems(path, parsed.problems);
  if (options.json) printJson({ problems: problemsJson(parsed.problems), changes: [] });
  return undefined;
}
