/** Warns about choices that work but carry a risk. */
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec, Problem } from '../../spec/model';
import { warning } from '../../spec/problems';
import { groupBy } from '../../support/collections';
import { hostOf, inRole, type DesiredMachine } from '../model/machines';

export const NOT_ISOLATED =
  'Containers that run Kubernetes are privileged and not isolated from their host. Root in such a container is root on the host. Its systemd and kubelet also change kernel settings on the host, such as restarting after a panic. Use VMs where isolation matters.';

export function checkRisks(spec: ClusterSpec, desiredMachines: DesiredMachine[]): Problem[] {
  const added = desiredMachines.filter((desired) => !desired.existing);
  const problems: Problem[] = [];
  for (const { system, machine } of added) {
    if (system.type !== 'lxc' || !system.isPrivileged) continue;
    problems.push(warning(machine.entry.origins.type ?? machine.entry.path, NOT_ISOLATED));
  }
  if (spec.network.dhcp && added.some(({ machine }) => machine.role !== 'worker')) {
    const message =
      'Control planes, load balancers and databases stop working when their address changes. Reserve their addresses on your DHCP server.';
    problems.push(warning(['network', 'dhcp'], message));
  }
  if (spec.datastoreUrl && added.length === desiredMachines.length) {
    const message =
      'The database in `datastore.url` must be empty, which Slipway cannot check. If the database holds the data of another cluster, the new cluster will damage that cluster.';
    problems.push(warning(['datastore', 'url'], message));
  }
  return problems;
}

/** Uses the machines' current hosts, because they may have been migrated. */
export function checkSpread(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  hostCount: number,
): Problem[] {
  const controlPlanes = inRole({ desiredMachines }, 'control-plane');
  const byHost = [...groupBy(controlPlanes, hostOf)];
  const [host, crowd = []] =
    byHost.find(([, here]) => here.length > controlPlanes.length / 2) ?? [];
  // With only one or two hosts, no better spread is possible.
  const isForced = hostCount < Math.min(3, controlPlanes.length) && byHost.length === hostCount;
  if (spec.join || crowd.length < 2 || isForced) return [];
  const who =
    byHost.length === 1
      ? 'Every control plane is'
      : `${crowd.length} of ${controlPlanes.length} control planes are`;
  const needsMost = byHost.length === 1 || !datastoreKind(spec);
  const message = `${who} on ${host}, so the cluster fails if that host fails. Spread the control planes over several hosts.`;
  return needsMost ? [warning(['controlPlane'], message)] : [];
}
