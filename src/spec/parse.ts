import { messageOf } from '../support/errors';
import { assignMachines } from './assign';
import { checkSpec } from './checks/all';
import { Failures } from './checks/context';
import { sizePath } from './checks/pools';
import { SpecDocument } from './files/document';
import { toText, type SpecOrigin } from './files/sources';
import { MAX_MACHINES, MAX_PROBLEMS, MAX_SPEC_BYTES } from './limits';
import type { ClusterSpec, LocatedProblem, Machine, Problem } from './model';
import { sizeOf, writtenPools } from './pools';
import { error, formatPath, inFileOrder } from './problems';
import { Reader, type ClusterFile, type Finding } from './read';
import { resolveSpec } from './resolve';
import type { AllRules } from './rules';
import { Refusal } from './schema/builders';
import { clusterFile } from './schema/cluster';

export { MAX_SPEC_BYTES };

export interface ParsedSpec {
  /** Present only when there is no error. */
  spec: ClusterSpec | undefined;
  /** The machines of a new cluster. If there are errors, only those that could be determined. */
  machines: Machine[];
  /** In the order of the files. */
  problems: LocatedProblem[];
  /** Set if a required key is missing: the problems that remain if the file is only a base. */
  problemsAsBase?: LocatedProblem[];
  /** Finds a problem's path in the text, or its nearest ancestor if the path is missing. */
  locate(problem: Problem): LocatedProblem;
  document: SpecDocument;
}

/** Never throws, but reports every failure as a problem. Without `origin`, it reads no files. */
export function parseSpecWith(
  all: AllRules,
  source: string | Uint8Array,
  origin?: SpecOrigin,
): ParsedSpec {
  try {
    const text = toText(source);
    if (text instanceof Refusal) return refuse(all, text.reason, origin);
    return parseText(all, text, origin);
  } catch (cause) {
    return refuse(all, `The file could not be read: ${messageOf(cause)}`, origin);
  }
}

function refuse(all: AllRules, message: string, origin?: SpecOrigin): ParsedSpec {
  const document = new SpecDocument(clusterFile(all), '', origin);
  const locate = (problem: Problem): LocatedProblem => ({ ...problem, ...document.spanOf([0, 0]) });
  const problems = [locate(error([], message))];
  return { spec: undefined, machines: [], problems, locate, document };
}

function parseText(all: AllRules, text: string, origin?: SpecOrigin): ParsedSpec {
  const definition = clusterFile(all);
  const document = new SpecDocument(definition, text, origin);
  const place = ({ problem, at }: Finding): LocatedProblem => ({
    ...problem,
    ...document.spanOf(at ?? document.offsetsOf(problem.path, problem.onKey)),
  });

  const reader = new Reader(definition, document.sources);
  const file = document.root && reader.readFile(document.root);
  const meaning = file && interpret(all, file, new Failures(reader.failures));

  // Do not also report a type error for a value that already has a YAML error.
  const inYaml = document.files.flatMap(({ problems }) => problems);
  const refused = new Set(inYaml.map(({ at }) => at[0]));
  const findings = reader.findings.filter(
    ({ problem, at, isAbsence }) =>
      isAbsence || at || !refused.has(document.nodeAt(problem.path)?.at[0] ?? -1),
  );
  const written = [...inYaml, ...document.problems, ...findings];
  const certain = (): LocatedProblem[] =>
    written.filter(({ isAbsence }: Finding) => !isAbsence).map(place);

  const broken = document.files.flatMap(({ syntaxError }) => syntaxError ?? []).map(place);
  const checked = (meaning?.problems ?? []).map((problem) => ({ problem }));
  const isWhole = broken.length === 0 && !document.lacksBase;
  const problems = isWhole ? [...written, ...checked].map(place) : aboveErrors(certain(), broken);

  const isValid = problems.every(({ severity }) => severity !== 'error');
  const isAbsent = ({ severity, path }: Problem): boolean =>
    severity === 'error' && !document.nodeAt(path);
  const isPartial = isWhole && [...findings, ...checked].some(({ problem }) => isAbsent(problem));
  return {
    spec: isValid && meaning?.spec ? withIncludedFiles(meaning.spec, document) : undefined,
    machines: meaning?.machines ?? [],
    problems: tidy(problems),
    problemsAsBase: isPartial ? tidy(certain()) : undefined,
    locate: (problem) => place({ problem }),
    document,
  };
}

/** Drops problems at and below a syntax error, which may only be side effects of that error. */
function aboveErrors(problems: LocatedProblem[], syntaxErrors: LocatedProblem[]): LocatedProblem[] {
  const isAbove = ({ file, line }: LocatedProblem): boolean =>
    syntaxErrors.every((broken) => broken.file !== file || line < broken.line - 1);
  return [...problems.filter(isAbove), ...syntaxErrors];
}

function withIncludedFiles(spec: ClusterSpec, { inclusions }: SpecDocument): ClusterSpec {
  const includedFiles = inclusions.map(({ path, realPath }) => ({ path, realPath }));
  return includedFiles.length > 0 ? { ...spec, includedFiles } : spec;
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
    const message = `The pools have ${total} machines in total, but the limit is ${MAX_MACHINES}.`;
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

/** Sorts and deduplicates. With aliases, one place in the text can have several paths. */
function tidy(problems: LocatedProblem[]): LocatedProblem[] {
  const unique = new Map<string, LocatedProblem>();
  for (const problem of problems) {
    const { file, line, column, message, path } = problem;
    const key = [file, line, column, path.at(-1), message.replace(formatPath(path), '')].join();
    if (!unique.has(key)) unique.set(key, problem);
  }
  const sorted = inFileOrder([...unique.values()]);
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
