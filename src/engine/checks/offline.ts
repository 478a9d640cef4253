/** The checks of a spec that need neither Proxmox nor the network. */
import { readSpecAddons } from '../../addons/specAddons';
import type { ClusterSpec, Problem } from '../../spec/model';
import { quietActivity } from '../../support/activity';
import { SecretReader } from '../../tools/secretReader';
import { checkSecrets } from './localInputs';
import { withoutRepeats } from '../problems';
import { checkCombinations } from './combinations';

/** The editor reads no files when a spec is only opened, so it runs just `checkCombinations`. */
export async function checkOffline(spec: ClusterSpec, specFolder: string): Promise<Problem[]> {
  // With `join`, add-ons are refused regardless of what their files contain.
  const problems = spec.join ? [] : (await readSpecAddons(spec, { specFolder })).problems;
  // Without an environment there are no variables and no sops, so only files are checked.
  const secrets = await checkSecrets(
    spec,
    new SecretReader({ env: {}, specFolder }),
    quietActivity(),
  );
  return withoutRepeats([...checkCombinations(spec), ...problems, ...secrets]);
}
