/** Choices that work, but that the user should make with open eyes. */
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec, Problem } from '../../spec/model';
import { warning } from '../../spec/problems';
import { groupBy } from '../../support/collections';
import { hostOf, inRole, type DesiredMachine } from '../model/machines';

export const NOT_ISOLATED =
  'Containers that run Kubernetes are privileged and not isolated from their host: root in one is root on the host, and its systemd and kubelet set kernel settings there, such as a restart after a panic. Use VMs where that matters.';

export function checkRisks(spec: ClusterSpec, desiredMachines: DesiredMachine[]): Problem[] {
  const added = desiredMachines.filter((desired) => !desired.existing);
  const problems: Problem[] = [];
  for (const { system, machine } of added) {
    if (system.type !== 'lxc' || !system.isPrivileged) continue;
    problems.push(warning(machine.entry.origins.type ?? machine.entry.path, NOT_ISOLATED));
  }
  if (spec.network.dhcp && added.some(({ machine }) => machine.role !== 'worker')) {
    const message =
      'Control planes, balancers and databases stop working when their address changes. Reserve their addresses on your DHCP server.';
    problems.push(warning(['network', 'dhcp'], message));
  }
  if (spec.datastoreUrl && added.length === desiredMachines.length) {
    const message =
      'The database in `datastore.url` must be empty, and Slipway cannot check that. A new cluster damages any other whose data is there.';
    problems.push(warning(['datastore', 'url'], message));
  }
  return problems;
}

/** Goes by where the machines are now, since they may have been migrated. */
export function checkSpread(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  hostCount: number,
): Problem[] {
  const controlPlanes = inRole({ desiredMachines }, 'control-plane');
  const byHost = [...groupBy(controlPlanes, hostOf)];
  const [host, crowd = []] =
    byHost.find(([, here]) => here.length > controlPlanes.length / 2) ?? [];
  // One or two hosts leave no better choice.
  const isForced = hostCount < Math.min(3, controlPlanes.length) && byHost.length === hostCount;
  if (spec.join || crowd.length < 2 || isForced) return [];
  const who =
    byHost.length === 1
      ? 'Every control plane is'
      : `${crowd.length} of ${controlPlanes.length} control planes are`;
  const needsMost = byHost.length === 1 || !datastoreKind(spec);
  const message = `${who} on ${host}, so the cluster fails with that host. Spread them over several.`;
  return needsMost ? [warning(['controlPlane'], message)] : [];
}
