/** Reads a spec, and runs every check that needs neither Proxmox nor the network. */
import { dirname, resolve } from 'node:path';
import { parseSpec } from '../distributions/parseSpec';
import { checkCombinations } from '../engine/checks/combinations';
import { checkOffline } from '../engine/checks/offline';
import { originOnDisk, readSpecFile } from '../engine/connections/userFiles';
import { hasErrors } from '../engine/problems';
import type { SpecOrigin } from '../spec/files/sources';
import type { Problem } from '../spec/model';
import type { ParsedSpec } from '../spec/parse';
import { inFileOrder } from '../spec/problems';

export { originOnDisk };

/** Adds problems in file order. If any of them is an error, the result has no spec. */
function withProblems(parsed: ParsedSpec, found: Problem[]): ParsedSpec {
  const problems = [...parsed.problems, ...found.map(parsed.locate)];
  return {
    ...parsed,
    spec: hasErrors(found) ? undefined : parsed.spec,
    problems: inFileOrder(problems),
  };
}

/** Only parses, because a plan runs the other checks. The spec's paths are relative to `folder`. */
export async function openSpecFile(path: string): Promise<ParsedSpec & { folder: string }> {
  return { ...(await readSpecFile(path)), folder: dirname(resolve(path)) };
}

/** Only parses. `path` is where the bytes were read, which locates the spec's bases. */
export function parseSpecAt(path: string, bytes: Uint8Array): ParsedSpec {
  return parseSpec(bytes, originOnDisk(path));
}

export async function validateFile(path: string): Promise<ParsedSpec> {
  const file = await openSpecFile(path);
  return withProblems(file, file.spec ? await checkOffline(file.spec, file.folder) : []);
}

/** Safe for a spec that was just opened: it reads only the spec's bases and patch files. */
export function validateText(text: string, origin?: SpecOrigin): ParsedSpec {
  const parsed = parseSpec(text, origin);
  return withProblems(parsed, parsed.spec ? checkCombinations(parsed.spec) : []);
}
