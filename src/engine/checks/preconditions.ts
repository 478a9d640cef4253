/** What would otherwise fail, or do harm, only after the first change. */
import type { Permissions } from '../../proxmox/permissions';
import type { ClusterSpec, Problem } from '../../spec/model';
import { subnetsOf } from '../../spec/networks';
import { closest } from '../../spec/problems';
import { checkMtu } from '../diff/placement/mtu';
import type { DesiredMachine } from '../model/machines';
import type { Observation } from '../observe/observe';
import { error } from '../problems';
import { checkAddresses } from './addresses';
import { checkUnseenVolumes } from './storages';

function checkCpuType(
  { machine }: DesiredMachine,
  models: string[],
  permissions: Permissions,
): Problem[] {
  const { settings, origins } = machine.entry;
  const { type, arch, cpuType } = settings;
  // Proxmox lists the models of one architecture, and hides custom ones from some logins.
  const listsArch = models.includes('kvm64') === (arch === 'amd64');
  const mayBeHidden = cpuType.startsWith('custom-') && !permissions.has('Sys.Audit', '/nodes');
  const isKnown = models.includes(cpuType);
  if (type !== 'vm' || !origins.cpuType || isKnown || !listsArch || mayBeHidden) return [];
  const likeliest = closest(cpuType, models);
  const remedy = likeliest
    ? `Did you mean "${likeliest}"?`
    : "Choose one from a VM's Hardware > Processors > Type.";
  const problem = error(origins.cpuType, `Proxmox has no CPU type "${cpuType}". ${remedy}`);
  return [{ ...problem, suggestion: likeliest }];
}

export function checkPreconditions(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  observed: Observation,
): Problem[] {
  const { preconditions, permissions, disks, unlistedStorages = [] } = observed;
  const { addresses, networks, cpuModels } = preconditions;
  // New machines meet this check when they are placed.
  const mtuProblems = desiredMachines.flatMap(({ machine, existing }) => {
    if (existing?.record.stage !== 'created' || existing.running) return [];
    const subnets = subnetsOf(spec, machine.entry.settings);
    return subnets.flatMap((subnet) => checkMtu(subnet, existing.ref.host, networks));
  });
  return [
    ...(addresses ? checkAddresses(spec, desiredMachines, addresses) : []),
    ...mtuProblems,
    ...(cpuModels
      ? desiredMachines.flatMap((one) => checkCpuType(one, cpuModels, permissions))
      : []),
    ...checkUnseenVolumes(spec, disks, unlistedStorages),
  ];
}
