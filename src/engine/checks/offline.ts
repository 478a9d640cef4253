/** All that can be known of a spec without Proxmox or the network. */
import { readSpecAddons } from '../../addons/specAddons';
import type { ClusterSpec, Problem } from '../../spec/model';
import { quietActivity } from '../../support/activity';
import { SecretReader } from '../../tools/secretReader';
import { checkSecrets } from './localInputs';
import { withoutRepeats } from '../problems';
import { checkCombinations } from './combinations';

/** The editor reads no file for a spec that was merely opened, so it runs `checkCombinations` alone. */
export async function checkOffline(spec: ClusterSpec, specFolder: string): Promise<Problem[]> {
  // With `join`, add-ons are refused whatever their files hold.
  const problems = spec.join ? [] : (await readSpecAddons(spec, { specFolder })).problems;
  // Without an environment there are no variables and no sops, so only files are checked.
  const secrets = await checkSecrets(
    spec,
    new SecretReader({ env: {}, specFolder }),
    quietActivity(),
  );
  return withoutRepeats([...checkCombinations(spec), ...problems, ...secrets]);
}
