/** All that can be known of a spec without Proxmox or the network. */
import { readSpecAddons } from '../../addons/specAddons';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { ParsedSpec } from '../../spec/parse';
import { checkSecrets } from './localInputs';
import { hasErrors, withoutRepeats } from '../problems';
import { checkCombinations } from './combinations';

/** The editor reads no file for a spec that was merely opened, so it runs `checkCombinations` alone. */
export async function checkOffline(spec: ClusterSpec, specFolder: string): Promise<Problem[]> {
  // With `join`, add-ons are refused whatever their files hold.
  const problems = spec.join ? [] : (await readSpecAddons(spec, { specFolder })).problems;
  // Variables belong to the run, so only the secrets in files are checked here.
  const secrets = await checkSecrets(spec, { env: {}, specFolder });
  return withoutRepeats([...checkCombinations(spec), ...problems, ...secrets]);
}

/** Adds problems in the order of the file. With an error among them there is no spec. */
export function withProblems(parsed: ParsedSpec, found: Problem[]): ParsedSpec {
  const problems = [...parsed.problems, ...found.map(parsed.locate)];
  return {
    ...parsed,
    spec: hasErrors(found) ? undefined : parsed.spec,
    problems: problems.sort((a, b) => a.line - b.line || a.column - b.column),
  };
}
