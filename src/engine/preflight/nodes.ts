/** What the running cluster says is wrong, where no step of the plan will repair it. */
import type { Problem } from '../../spec/model';
import { faultOfNode } from '../dayTwo/health';
import type { Observation } from '../observe/observe';
import type { Blueprint, Member } from '../plan/members';
import { error, warning } from '../problems';

function checkNode(blueprint: Blueprint, { existing, machine }: Member): Problem[] {
  if (!existing?.running || existing.node === undefined) return [];
  const { name, role, entry } = machine;
  if (existing.node === null) {
    if (role !== 'control-plane') return [];
    // k3s takes a server out of etcd with its Node, and its first server cannot rejoin.
    const message = `Kubernetes has no Node for the control plane ${name}, so it may have left etcd too. Replace that machine.`;
    const replacesAnother = blueprint.leavers.some(({ node }) => node === null);
    return [(replacesAnother ? warning : error)(entry.path, message)];
  }
  const fault = existing.record.stage === 'ready' && faultOfNode(blueprint, name, existing.node);
  if (!fault) return [];
  const advice = "Look at that machine's console, and replace it if it cannot be repaired.";
  return [warning(entry.path, `${fault.replace(/\.$/, '')}. ${advice}`)];
}

export function checkNodes(blueprint: Blueprint, { kubernetesFault }: Observation): Problem[] {
  if (!kubernetesFault) return blueprint.members.flatMap((member) => checkNode(blueprint, member));
  const message = `Kubernetes could not be asked, so this plan has not checked the Nodes and their versions. ${kubernetesFault.replaceAll('\n', ' ')}`;
  return [warning(['name'], message)];
}
