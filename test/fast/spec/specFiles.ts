import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { originOnDisk, validateText } from '../../../src/operations/validate';
import { parseSpec } from '../../../src/distributions/parseSpec';

export const SPEC = 'lab.slipway.yaml';
export const BASE = 'base.slipway.yaml';

/** A folder with these files, and ways to read a spec among them. */
export function specFiles(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-specs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const origin = (name = SPEC) => originOnDisk(join(folder, name));
  const text = (name: string) => readFileSync(join(folder, name), 'utf8');
  const read = (name = SPEC) => parseSpec(text(name), origin(name));
  return {
    folder,
    origin,
    read,
    /** Without the list of its files, so that it can equal a spec in one piece. */
    spec: (name = SPEC) => ({ ...read(name).spec, includedFiles: undefined }),
    /** Each as "file:line severity: message". */
    problems: (name = SPEC) =>
      validateText(text(name), origin(name)).problems.map(
        ({ file, line, severity, message }) =>
          `${relative(folder, file)}:${line} ${severity}: ${message}`,
      ),
  };
}
