/** Reports faults in the running cluster that no step of the plan will repair. */
import type { Problem } from '../../spec/model';
import { faultOfNode, type ClusterScope, type DesiredMachine } from '../model/machines';
import { mayRegisterAgain } from '../model/nodes';
import { reportedRelease } from '../observe/kubernetes';
import type { Observation } from '../observe/observe';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'node-health' });

function checkNode(scope: ClusterScope, desired: DesiredMachine): Problem[] {
  const { existing, machine } = desired;
  if (!existing?.running || existing.node === undefined) return [];
  const { name, entry } = machine;
  if (existing.node === null) {
    if (mayRegisterAgain(existing.record, scope.distribution.lifecycle)) return [];
    const message = `Kubernetes has no Node for the control-plane machine ${name}, so the machine may have left etcd too. Replace that machine.`;
    const replacesAnother = scope.toRemove.some(({ node }) => node === null);
    return [(replacesAnother ? warning : error)(entry.path, message)];
  }
  const release = reportedRelease(existing);
  const { spec, version } = scope.cluster;
  if (!spec.join && release && release !== existing.record.cluster.version && release !== version) {
    const message = `${name} runs ${release}, and cannot go from that version to ${version}. Replace that machine.`;
    return [(scope.toRemove.length > 0 ? warning : error)(entry.path, message)];
  }
  const fault = existing.record.stage === 'ready' && faultOfNode(scope, name, existing.node);
  if (!fault) return [];
  const advice = "Check that machine's console. If you cannot repair the machine, replace it.";
  return [warning(entry.path, `${fault.replace(/\.$/, '')}. ${advice}`)];
}

export function checkNodes(scope: ClusterScope, { kubernetesFault }: Observation): Problem[] {
  if (!kubernetesFault)
    return scope.desiredMachines.flatMap((desired) => checkNode(scope, desired));
  const message = `Slipway could not query Kubernetes, so this plan has not checked the Nodes and their versions. ${kubernetesFault.replaceAll('\n', ' ')}`;
  return [{ ...warning(['name'], message), code: 'not-checked' }];
}
