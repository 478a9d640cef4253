/** What Proxmox and the network must allow for a spec, whether or not it adds machines. */
import type { Dialer } from '../../net/dialer';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts } from '../../proxmox/cluster';
import { listCpuModels } from '../../proxmox/cpuModels';
import { unlessBroken } from '../../proxmox/faults';
import { listMappings, mappingIn, type Mapping, type MappingKind } from '../../proxmox/mappings';
import { parseProperties } from '../../proxmox/properties';
import type { ClusterSpec, Machine } from '../../spec/model';
import { allSubnets } from '../../spec/networks';
import { newClaims } from '../model/addressClaims';
import { assignTo } from '../model/assignment';
import { observeAddressUse, type AddressUse } from './addressUse';
import type { Discovery } from './discovery';
import { readHostNetworks, type HostNetworks } from './hostNetworks';

/** Each part is read only when the plan depends on it. */
export interface Preconditions {
  addresses?: AddressUse;
  networks: HostNetworks;
  cpuModels?: string[];
  /** The mappings of each kind that an option in `vm` refers to. */
  mappings?: Map<MappingKind, Mapping[] | undefined>;
}

function wantsAnotherCpu({ pools }: ClusterSpec, { machines }: Discovery): boolean {
  return pools.some(({ name, entries }) => {
    const inUse = machines
      .filter(({ record }) => record.pool === name)
      .map(({ config }) => parseProperties(config.cpu ?? '', 'cputype').cputype);
    return entries.some(
      ({ settings }) => settings.type === 'vm' && !inUse.includes(settings.cpuType),
    );
  });
}

async function readMappings(
  client: ProxmoxClient,
  { pools }: ClusterSpec,
  signal: AbortSignal | undefined,
): Promise<Preconditions['mappings']> {
  const entries = pools.flatMap((pool) => pool.entries);
  const options = entries.flatMap(({ settings }) => Object.entries(settings.vm));
  const kinds = new Set(options.flatMap((option) => mappingIn(...option)?.kind ?? []));
  const lists = [...kinds].map(async (kind) => {
    return [kind, await unlessBroken(listMappings(client, kind, signal))] as const;
  });
  return new Map(await Promise.all(lists));
}

/** Without a dialer, only the Proxmox API is queried. */
export async function observePreconditions(
  client: ProxmoxClient,
  spec: ClusterSpec,
  {
    discovery,
    newMachines,
    dialer,
  }: { discovery: Discovery; newMachines: Machine[]; dialer?: Dialer },
  signal: AbortSignal | undefined,
): Promise<Preconditions> {
  const { machines, resources } = discovery;
  const claims = newClaims(
    spec,
    machines,
    newMachines,
    assignTo(spec, machines, discovery).machines,
  );
  const needsNetworks = claims.length > 0 || allSubnets(spec).some(({ mtu }) => mtu !== undefined);
  const [host] = onlineHosts(resources);
  const [networks, cpuModels] = await Promise.all([
    needsNetworks ? readHostNetworks(client, resources, signal) : (new Map() as HostNetworks),
    host && wantsAnotherCpu(spec, discovery)
      ? unlessBroken(listCpuModels(client, host, signal))
      : undefined,
  ]);
  const addresses =
    claims.length > 0
      ? await observeAddressUse(client, spec, { claims, discovery, networks, dialer }, signal)
      : undefined;
  return { addresses, networks, cpuModels, mappings: await readMappings(client, spec, signal) };
}
