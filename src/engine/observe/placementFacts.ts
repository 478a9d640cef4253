/** Reads the facts that are needed only when there are machines to create. */
import type { ProxmoxClient } from '../../proxmox/client';
import { getVersion, onlineHosts, type Guest, type Version } from '../../proxmox/cluster';
import { getConfig } from '../../proxmox/guests';
import { listPciMappings, type Mapping } from '../../proxmox/mappings';
import type { Permissions } from '../../proxmox/permissions';
import { parseProperties } from '../../proxmox/properties';
import type { ClusterSpec, Machine } from '../../spec/model';
import type { Template } from '../model/placement';
import { macHolders, type MacHolder } from './addresses';
import type { Discovery, Reading } from './discovery';
import { findUnlisted, listFiles, type StoredFile, type UnlistedStorage } from './files';
import { observeHosts, type HostFacts, type HostSsh } from './hosts';
import type { ImageState } from './images';
import { findVmids, type Vmids } from './vmids';

export interface PlacementFacts {
  proxmoxVersion: Version;
  hosts: Map<string, HostFacts>;
  images: StoredFile[];
  imageStates?: Map<string, ImageState>;
  /** Nothing is placed on these. */
  unlistedStorages: UnlistedStorage[];
  /** The VM templates that the spec may refer to. */
  templates: Template[];
  pci: { mappings: Mapping[]; uses: DeviceUse[] };
  macHolders: MacHolder[];
  vmids: Vmids;
}

/** Checks that use something other than the Proxmox API. */
export interface Probes {
  hostSsh(host: string): Promise<HostSsh>;
  /** Otherwise only hosts that may get a container are tried over SSH. */
  asksEveryHost?: boolean;
}

export function unlistedIn(observed: {
  unlistedStorages?: UnlistedStorage[];
  placementFacts?: PlacementFacts;
}): UnlistedStorage[] {
  return [
    ...(observed.unlistedStorages ?? []),
    ...(observed.placementFacts?.unlistedStorages ?? []),
  ];
}

export function isTemplateCalled(guest: Guest, name: string | number): boolean {
  return (
    guest.template && guest.type === 'qemu' && (guest.name === name || guest.vmid === Number(name))
  );
}

function readTemplates(
  client: ProxmoxClient,
  discovery: Discovery,
  newMachines: Machine[],
  signal: AbortSignal | undefined,
): Promise<Template[]> {
  const names = newMachines.flatMap(({ entry: { settings } }) => {
    return settings.image && 'template' in settings.image ? [settings.image.template] : [];
  });
  const online = onlineHosts(discovery.resources);
  const guests = discovery.resources.guests.filter((guest) => {
    return online.includes(guest.host) && names.some((name) => isTemplateCalled(guest, name));
  });
  return Promise.all(
    guests.map(async (guest) => ({ guest, config: await getConfig(client, guest, signal) })),
  );
}

export async function observePlacementFacts(
  client: ProxmoxClient,
  spec: ClusterSpec,
  known: {
    discovery: Discovery;
    permissions: Permissions;
    newMachines: Machine[];
    probes?: Probes;
  },
  signal: AbortSignal | undefined,
): Promise<PlacementFacts> {
  const { discovery, permissions, newMachines, probes } = known;
  const { resources } = discovery;
  const containers = newMachines.filter(({ entry }) => entry.settings.type === 'lxc');
  const probeSsh = (host: string): Promise<HostSsh> | undefined => {
    const mayGetContainer = containers.some(({ entry }) => (entry.host ?? host) === host);
    return mayGetContainer || probes?.asksEveryHost ? probes?.hostSsh(host) : undefined;
  };
  const unlistedStorages = await findUnlisted(client, resources, signal);
  const [proxmoxVersion, hosts, disks, containerTemplates, templates, vmids] = await Promise.all([
    getVersion(client, signal),
    observeHosts(client, onlineHosts(resources), probeSsh, signal),
    listFiles(client, resources, 'import', signal, unlistedStorages),
    containers.length > 0 ? listFiles(client, resources, 'vztmpl', signal, unlistedStorages) : [],
    readTemplates(client, discovery, newMachines, signal),
    findVmids(client, spec, newMachines, { guests: resources.guests, permissions }, signal),
  ]);
  // A replaced machine's VMID, MAC and devices are free for its replacement.
  const freed = discovery.machines.filter((one) => one.isReplaced).map(({ ref }) => ref.vmid);
  const readings = discovery.readings.filter(({ guest }) => !freed.includes(guest.vmid));
  const wantsDevices = newMachines.some(({ entry }) => entry.settings.pci.length > 0);
  const mappings = wantsDevices ? await listPciMappings(client, signal) : [];
  return {
    pci: { mappings, uses: devicesInUse(readings) },
    proxmoxVersion,
    hosts,
    images: [...disks, ...containerTemplates],
    unlistedStorages,
    templates,
    macHolders: macHolders(
      readings,
      newMachines.map(({ mac }) => mac),
    ),
    vmids: { ...vmids, taken: vmids.taken.filter((vmid) => !freed.includes(vmid)) },
  };
}

export interface DeviceUse {
  mapping: string;
  host: string;
  user: string;
}

/** Includes stopped guests that start when their host boots. */
function devicesInUse(readings: Reading[]): DeviceUse[] {
  const active = readings.filter(
    ({ guest, config }) => guest.status !== 'stopped' || config.onboot === '1',
  );
  return active.flatMap(({ guest, config }) => {
    const values = Object.entries(config).filter(([key]) => /^hostpci\d+$/.test(key));
    const mappings = values.flatMap(([, value]) => parseProperties(value, 'host').mapping ?? []);
    return mappings.map((mapping) => ({
      mapping,
      host: guest.host,
      user: config.name ?? `guest ${guest.vmid}`,
    }));
  });
}
