/** Reads a spec, and checks all that can be known of it without Proxmox or the network. */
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

/** Adds problems in the order of the file. With an error among them there is no spec. */
function withProblems(parsed: ParsedSpec, found: Problem[]): ParsedSpec {
  const problems = [...parsed.problems, ...found.map(parsed.locate)];
  return {
    ...parsed,
    spec: hasErrors(found) ? undefined : parsed.spec,
    problems: inFileOrder(problems),
  };
}

/** Only parses, since a plan runs the other checks. `folder` is where the spec's paths start. */
export async function openSpecFile(path: string): Promise<ParsedSpec & { folder: string }> {
  return { ...(await readSpecFile(path)), folder: dirname(resolve(path)) };
}

export async function validateFile(path: string): Promise<ParsedSpec> {
  const file = await openSpecFile(path);
  return withProblems(file, file.spec ? await checkOffline(file.spec, file.folder) : []);
}

/** For a spec that was merely opened, so it reads only its bases and patch files. */
export function validateText(text: string, origin?: SpecOrigin): ParsedSpec {
  const parsed = parseSpec(text, origin);
  return withProblems(parsed, parsed.spec ? checkCombinations(parsed.spec) : []);
}
