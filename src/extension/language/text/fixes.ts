/** The edits that fix a problem. */
import { descriptors } from '../../../distributions/descriptors';
import type { LocatedProblem, Span, SpecPath } from '../../../spec/model';
import { closest } from '../../../spec/problems';
import { secret } from '../../../spec/schema/values';
import { isEmpty } from '../../../spec/yaml/tree';
import { yamlValue, type SpecText } from './specText';
import { isSecret } from './valueKinds';

const MAX_CHOICES = 6;

export interface Fix {
  title: string;
  span: Span;
  newText: string;
}

function setting({ document }: SpecText, path: SpecPath, value: string): Fix | undefined {
  const parent = document.nodeAt(path.slice(0, -1));
  // A scalar entry of `hosts` is itself the value of `host`.
  const node = document.nodeAt(path) ?? (parent?.kind === 'scalar' ? parent : undefined);
  if (node?.kind === 'scalar' && !isEmpty(node)) {
    return {
      title: `Change to "${value}"`,
      span: document.spanOf(node.at),
      newText: yamlValue(value),
    };
  }
  if (node || parent?.kind !== 'map') return undefined;

  // The key is not written yet, so insert it before a sibling key in the same file.
  const [start, end] = parent.at;
  const first = [...parent.entries.values()].find(({ keyAt: [at] }) => start <= at && at < end);
  if (!first) return undefined;
  const span = document.spanOf([first.keyAt[0], first.keyAt[0]]);
  const entry = `${path.at(-1)}: ${yamlValue(value)}`;
  const separator = document.textAt(parent.at).startsWith('{')
    ? ', '
    : `\n${' '.repeat(span.column - 1)}`;
  return { title: `Add "${entry}"`, span, newText: entry + separator };
}

/** A problem in a secret carries no suggestion, because that could reveal what was written. */
function secretKeyFixes(text: SpecText, path: SpecPath): Fix[] {
  const node = text.document.nodeAt(path);
  if (node?.kind !== 'map' || !isSecret(text, { path })) return [];
  const known = Object.keys(secret.shape);
  return [...node.entries].flatMap(([key, { keyAt }]) => {
    const newText = known.includes(key) ? undefined : closest(key, known);
    const span = text.document.spanOf(keyAt);
    return newText ? { title: `Change to "${newText}"`, span, newText } : [];
  });
}

/** For a `version` that fails the offline checks. A running cluster's options need Proxmox. */
function defaultVersions({ spec, document }: SpecText, path: SpecPath): string[] {
  const chosen = document.nodeAt(['distribution']);
  if (spec || path.join() !== 'version' || chosen?.kind !== 'scalar') return [];
  return descriptors
    .filter(({ name }) => name === chosen.text)
    .map(({ versions }) => versions.default);
}

export function fixesFor(text: SpecText, problem: LocatedProblem): Fix[] {
  const { suggestion, choices = [], path, file, line, column, endLine, endColumn } = problem;
  if (suggestion !== undefined) {
    const span = { file, line, column, endLine, endColumn };
    return [{ title: `Change to "${suggestion}"`, span, newText: suggestion }];
  }
  const values = [...choices, ...defaultVersions(text, path)].slice(0, MAX_CHOICES);
  return [
    ...values.flatMap((value) => setting(text, path, value) ?? []),
    ...secretKeyFixes(text, path),
  ];
}
