import { messageOf } from '../support/errors';
import { formatBytes } from '../support/format';
import { decodeText, SAVE_AS_UTF8, whyGarbled } from '../support/text';
import { assignMachines } from './assign';
import { checkSpec } from './checks/all';
import { Failures } from './checks/context';
import { sizePath } from './checks/pools';
import { MAX_MACHINES, MAX_PROBLEMS, MAX_SPEC_BYTES } from './limits';
import type { ClusterSpec, LocatedProblem, Machine, Problem } from './model';
import { sizeOf, writtenPools } from './pools';
import { error, formatPath } from './problems';
import { Reader, type ClusterFile, type Finding } from './read';
import { resolveSpec } from './resolve';
import type { AllRules } from './rules';
import { clusterFile } from './schema/cluster';
import { SpecDocument } from './yaml/document';

export { MAX_SPEC_BYTES };

export interface ParsedSpec {
  /** Present only when there is no error. */
  spec: ClusterSpec | undefined;
  /** As for a new cluster. With errors, as many as could be made out. */
  machines: Machine[];
  /** In the order of the file. */
  problems: LocatedProblem[];
  /** Finds a problem's path in the text, or the nearest ancestor that is written. */
  locate(problem: Problem): LocatedProblem;
}

/** Never throws: whatever is wrong with the file is among the problems. */
export function parseSpecWith(all: AllRules, source: string | Uint8Array): ParsedSpec {
  if (Buffer.byteLength(source) > MAX_SPEC_BYTES) {
    const limit = formatBytes(MAX_SPEC_BYTES);
    return refuse(`The file is larger than ${limit}, which is the limit for a spec.`);
  }
  try {
    const text = typeof source === 'string' ? source : decodeText(source);
    if (text.includes('\0'))
      return refuse(`This is not a text file: it ${whyGarbled(text)}. ${SAVE_AS_UTF8}`);
    return parseText(all, normalise(text));
  } catch (cause) {
    return refuse(`The file could not be read: ${messageOf(cause)}`);
  }
}

/** Keeps lines and columns. Text copied from a web page is laid out with no-break spaces. */
export function normalise(text: string): string {
  const layout = /^[ \u00a0-]*([\w./]+:[ \u00a0]+)?/gm;
  return text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(layout, (start) => start.replaceAll('\u00a0', ' '));
}

function refuse(message: string): ParsedSpec {
  const start = { line: 1, column: 1, endLine: 1, endColumn: 1 };
  const locate = (problem: Problem): LocatedProblem => ({ ...problem, ...start });
  return { spec: undefined, machines: [], problems: [locate(error([], message))], locate };
}

function parseText(all: AllRules, text: string): ParsedSpec {
  const document = new SpecDocument(text);
  const place = ({ problem, at }: Finding): LocatedProblem => ({
    ...problem,
    ...document.spanOf(at ?? document.offsetsOf(problem.path, problem.onKey)),
  });

  const reader = new Reader(clusterFile(all));
  const file = document.root && reader.readFile(document.root);
  const meaning = file && interpret(all, file, new Failures(reader.failures));

  // A value that YAML itself refuses needs no second problem for being of the wrong kind.
  const refused = new Set(document.problems.map(({ at }) => at[0]));
  const findings = reader.findings.filter(
    ({ problem, at, isAbsence }) =>
      isAbsence || at || !refused.has(document.nodeAt(problem.path)?.at[0] ?? -1),
  );

  let problems: LocatedProblem[];
  if (document.syntaxError) {
    // What seems missing or wrong from the broken line on may only be hidden by it.
    const broken = place(document.syntaxError);
    const certain = [...document.problems, ...findings.filter(({ isAbsence }) => !isAbsence)];
    problems = [...certain.map(place).filter(({ line }) => line < broken.line - 1), broken];
  } else {
    const checked = (meaning?.problems ?? []).map((problem) => ({ problem }));
    problems = [...document.problems, ...findings, ...checked].map(place);
  }

  const isValid = problems.every(({ severity }) => severity !== 'error');
  return {
    spec: isValid ? meaning?.spec : undefined,
    machines: meaning?.machines ?? [],
    problems: tidy(problems),
    locate: (problem) => place({ problem }),
  };
}

interface Meaning {
  spec?: ClusterSpec;
  machines: Machine[];
  problems: Problem[];
}

function interpret(all: AllRules, file: ClusterFile, failures: Failures): Meaning {
  const rules = all.find(({ name }) => name === file.distribution) ?? all[0];
  const pools = writtenPools(file, rules);
  const total = pools.reduce((sum, pool) => sum + sizeOf(pool), 0);
  if (total > MAX_MACHINES) {
    const largest = pools.reduce((most, pool) => (sizeOf(pool) > sizeOf(most) ? pool : most));
    const message = `The pools have ${total} machines together, and the limit is ${MAX_MACHINES}.`;
    return { machines: [], problems: [error(sizePath(largest), message)] };
  }
  const spec = resolveSpec(file, pools, rules, all);
  const { machines, problems } = assignMachines(spec, []);
  return {
    spec,
    machines,
    problems: [...checkSpec({ file, pools, spec, failures, rules, all }), ...problems],
  };
}

/** In order, and each once: through aliases, one place in the text can have several paths. */
function tidy(problems: LocatedProblem[]): LocatedProblem[] {
  const unique = new Map<string, LocatedProblem>();
  for (const problem of problems) {
    const { line, column, message, path } = problem;
    const key = [line, column, path.at(-1), message.replace(formatPath(path), '')].join();
    if (!unique.has(key)) unique.set(key, problem);
  }
  const sorted = [...unique.values()].sort((a, b) => a.line - b.line || a.column - b.column);
  const firstHidden = sorted[MAX_PROBLEMS];
  if (!firstHidden) return sorted;
  const hidden = sorted.slice(MAX_PROBLEMS);
  const severity = hidden.some((problem) => problem.severity === 'error') ? 'error' : 'warning';
  const message = `${hidden.length} more problems from here on are not listed.`;
  return [
    ...sorted.slice(0, MAX_PROBLEMS),
    { ...firstHidden, severity, message, suggestion: undefined },
  ];
}
