import { isMap, isScalar, parseDocument } from 'yaml';

export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

/** Sets a spec's `version`, and leaves its comments and its layout as they are. */
export function versionEdit(text: string, version: string): TextEdit | undefined {
  const { contents } = parseDocument(text);
  if (!isMap(contents)) return undefined;
  const pairOf = (name: string): (typeof contents.items)[number] | undefined =>
    contents.items.find(({ key }) => isScalar(key) && key.value === name);
  const written = pairOf('version');
  if (written) {
    const [start] = written.key.range;
    return { start, end: (written.value ?? written.key).range[1], text: `version: ${version}` };
  }
  // Insert before another key, to avoid having to find where a value or its comment ends.
  const distribution = pairOf('distribution');
  const next = distribution && contents.items[contents.items.indexOf(distribution) + 1];
  const [start] = (next ?? contents.items.at(-1))?.key.range ?? [];
  if (start === undefined) return undefined;
  const indent = text.slice(text.lastIndexOf('\n', start) + 1, start).replace('\uFEFF', '');
  const separator = contents.flow ? ', ' : `\n${indent}`;
  return { start, end: start, text: `version: ${version}${separator}` };
}
