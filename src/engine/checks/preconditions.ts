/** Finds problems that would otherwise fail a run, or do harm, after its first change. */
import { MAPPING_WORDS, mappingIn } from '../../proxmox/mappings';
import type { Permissions } from '../../proxmox/permissions';
import type { ClusterSpec, Problem } from '../../spec/model';
import { subnetsOf } from '../../spec/networks';
import { closest } from '../../spec/problems';
import { checkMtu } from '../diff/placement/mtu';
import { hostOf, type DesiredMachine } from '../model/machines';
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
  // Proxmox lists the models of one architecture only, and hides custom models from some users.
  const listsArch = models.includes('kvm64') === (arch === 'amd64');
  const mayBeHidden = cpuType.startsWith('custom-') && !permissions.has('Sys.Audit', '/nodes');
  const isKnown = models.includes(cpuType);
  if (type !== 'vm' || !origins.cpuType || isKnown || !listsArch || mayBeHidden) return [];
  const likeliest = closest(cpuType, models);
  const remedy = likeliest
    ? `Did you mean "${likeliest}"?`
    : "Choose a type that Proxmox lists under a VM's Hardware > Processors > Type.";
  const problem = error(origins.cpuType, `Proxmox has no CPU type "${cpuType}". ${remedy}`);
  return [{ ...problem, suggestion: likeliest }];
}

/** Skips options that a VM already has, so that an unchanged spec is never refused. */
function checkMappings(
  desired: DesiredMachine,
  { preconditions, permissions }: Observation,
): Problem[] {
  const { machine, existing, record } = desired;
  const host = hostOf(desired);
  return Object.entries(record.settings.vm ?? {}).flatMap(([option, value]) => {
    const wanted = mappingIn(option, value);
    if (!wanted || existing?.record.settings.vm?.[option] === value) return [];
    const { kind, name } = wanted;
    const listed = preconditions.mappings?.get(kind);
    // Without Mapping.Use the mapping may be hidden. The privilege check reports that case.
    if (!listed || !permissions.has('Mapping.Use', `/mapping/${kind}/${name}`)) return [];
    const hosts = listed.find((mapping) => mapping.name === name)?.hosts;
    if (hosts?.includes(host)) return [];
    const what = `${MAPPING_WORDS[kind]} mapping "${name}"`;
    const message = hosts
      ? `${machine.name} is on ${host}, which is not in the ${what}. Add ${host} to the mapping under Datacenter, or put the machine on a host that is in the mapping.`
      : `\`vm.${option}\` refers to the ${what}, which does not exist. Add the mapping under Datacenter in Proxmox.`;
    return error(machine.entry.origins.vm ?? machine.entry.path, message);
  });
}

export function checkPreconditions(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  observed: Observation,
): Problem[] {
  const { preconditions, permissions, disks, unlistedStorages = [] } = observed;
  const { addresses, networks, cpuModels } = preconditions;
  // Placement checks the MTU of new machines.
  const mtuProblems = desiredMachines.flatMap(({ machine, existing }) => {
    if (existing?.record.stage !== 'created' || existing.running) return [];
    const subnets = subnetsOf(spec, machine.entry.settings);
    return subnets.flatMap((subnet) => checkMtu(subnet, existing.ref.host, networks));
  });
  return [
    ...(addresses ? checkAddresses(spec, desiredMachines, addresses) : []),
    ...mtuProblems,
    ...desiredMachines.flatMap((desired) => checkMappings(desired, observed)),
    ...(cpuModels
      ? desiredMachines.flatMap((one) => checkCpuType(one, cpuModels, permissions))
      : []),
    ...checkUnseenVolumes(spec, disks, unlistedStorages),
  ];
}
