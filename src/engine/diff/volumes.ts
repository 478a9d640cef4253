/** The CSI plugin and the spec's volumes. None of this work touches a machine. */
import type { Addon } from '../../addons/addon';
import { wantedBackup } from '../../addons/csi/backupOption';
import { csiPlugin } from '../../addons/csi/plugin';
import { hasTopology, persistentVolumes, storageClasses, topology } from '../../addons/csi/storage';
import type { PlannedCluster } from '../../distributions/distribution';
import { runsKubernetes } from '../../spec/defaults';
import type { Volume } from '../../spec/addons';
import type { ClusterSpec, Problem } from '../../spec/model';
import { formatVolumeSize } from '../../support/volumeSizes';
import { formatBytes, GIB, listInWords } from '../../support/format';
import { hostOf, stageOf, type DesiredMachine } from '../model/machines';
import { checkPrivileges, onStorage } from '../model/privileges';
import { pendingAddons } from '../observe/addons';
import { placeOf } from '../observe/files';
import type { Observation } from '../observe/observe';
import { plannedDisk, type FoundDisk } from '../observe/volumeDisks';
import { error, isProblem, warning } from '../problems';
import { planAccess, type PlannedAccess } from './csiAccess';
import { freeBytes } from './placement/storageChoice';
import { checkBackupJobs, checkRestoredNodes } from './volumeBackups';

const GROWTH_STEP_GIB = 0.5;

export interface PlannedVolume {
  disk: FoundDisk;
  exists: boolean;
  wantedGiB: number;
}

export interface StoragePlan {
  addons: Addon[];
  volumes: PlannedVolume[];
  access?: PlannedAccess;
  problems: Problem[];
}

function placeNew(
  spec: ClusterSpec,
  [name, volume]: [string, Volume],
  nodes: DesiredMachine[],
  { resources }: Observation,
): FoundDisk | Problem {
  const path = ['volumes', name];
  const neighbour = nodes.find((node) => hostOf(node) === volume.host) ?? nodes[0];
  const wanted = volume.storage ?? neighbour?.record.settings.storage;
  const usable = resources.storages.filter(({ host, available, content }) => {
    return available && content.includes('images') && host === (volume.host ?? host);
  });
  if (usable.length === 0)
    return error(
      [...path, 'host'],
      `There is no online host "${volume.host}" with a storage for disks. Choose a different host.`,
    );
  const storage = usable.find((candidate) => candidate.name === wanted);
  if (!storage) {
    const names = [...new Set(usable.map((other) => other.name))].sort();
    return error(
      [...path, 'storage'],
      `The storage "${wanted}" cannot hold the volume ${name} there. Use ${listInWords(names, 'or')}.`,
    );
  }
  if (!storage.shared && !volume.host)
    return error(path, `${storage.name} is not shared, so the volume ${name} needs a \`host\`.`);
  if (volume.sizeGiB * GIB > freeBytes(storage)) {
    return error(
      [...path, 'size'],
      `The storage ${placeOf(storage)} has only ${formatBytes(freeBytes(storage))} free. Lower \`size\`.`,
    );
  }
  return plannedDisk(spec, name, storage, volume.sizeGiB);
}

/** Never create an empty disk in place of an existing disk that has the data. */
function checkExisting(
  [name, volume]: [string, Volume],
  disks: FoundDisk[],
): FoundDisk | Problem | undefined {
  const named = disks.filter((disk) => disk.name === name);
  const fitting = named.filter(
    ({ storage, host }) =>
      storage === (volume.storage ?? storage) && (!host || host === (volume.host ?? host)),
  );
  if (named.length === 0 || fitting.length === 1) return fitting[0];
  const places = named.map(({ storage, host }) => (host ? `${storage} on ${host}` : storage));
  return error(
    ['volumes', name],
    `The volume ${name} is on ${listInWords(places)}, and Slipway does not move disks. Set \`host\` and \`storage\` to the disk's current location.`,
  );
}

function checkPlugin(spec: ClusterSpec, { resources, addons }: Observation): Problem[] {
  const { volumeVmid } = spec.proxmox;
  const problems = [...(addons.csi?.problems ?? [])];
  if (resources.guests.some(({ vmid }) => vmid === volumeVmid)) {
    const message = `A guest has the VMID ${volumeVmid}, and deleting that guest could delete the volumes. Set \`proxmox.volumeVmid\` to an unused VMID.`;
    problems.push(error(['proxmox', 'volumeVmid'], message));
  } else if (volumeVmid <= 100) {
    const message = 'The CSI plugin needs a VMID above 100 for its volumes. Choose a higher VMID.';
    problems.push(error(['proxmox', 'volumeVmid'], message));
  }
  return problems;
}

function checkVolume(
  { disk, exists, wantedGiB }: PlannedVolume,
  nodes: DesiredMachine[],
  { permissions, resources }: Observation,
): Problem[] {
  const path = ['volumes', disk.name];
  // Without Datastore.Allocate, Proxmox does not list a disk that none of our guests owns.
  const needed = onStorage(disk.storage, 'Datastore.AllocateSpace', 'Datastore.Allocate');
  const problems = exists ? [] : checkPrivileges(needed, permissions);
  const offline = resources.hosts.filter((host) => !host.online).map((host) => host.name);
  if (!exists && offline.length > 0) {
    const message = `The volume ${disk.name} will be new and empty. If it has a disk on ${listInWords(offline, 'or')}, which is offline, bring that back first.`;
    problems.push(warning(path, message));
  }
  const owner = exists && resources.guests.find(({ vmid }) => disk.volid.includes(`vm-${vmid}-`));
  if (owner) {
    const message = `Proxmox treats ${disk.volid} as a disk of guest ${owner.vmid}, so deleting that guest could delete it. Give the guest a different VMID.`;
    problems.push(warning(path, message));
  }
  if (disk.sizeGiB > wantedGiB) {
    problems.push(
      warning(
        [...path, 'size'],
        `The volume ${disk.name} has ${formatVolumeSize(disk.sizeGiB)}, and disks cannot shrink. Set \`size\` to that value.`,
      ),
    );
  }
  if (wantedGiB > disk.sizeGiB && wantedGiB % GROWTH_STEP_GIB !== 0) {
    const next = formatVolumeSize(Math.ceil(wantedGiB / GROWTH_STEP_GIB) * GROWTH_STEP_GIB);
    const message = `The CSI plugin grows a volume only to a multiple of 512 MiB. Set the \`size\` of ${disk.name} to ${next}.`;
    problems.push(error([...path, 'size'], message));
  }
  if (disk.host && !nodes.some((node) => hostOf(node) === disk.host)) {
    problems.push(
      warning(
        [...path, 'host'],
        `No node runs on ${disk.host}, so no pod can use the volume ${disk.name}. Add a VM node on that host.`,
      ),
    );
  }
  return problems;
}

/** The labels are stored on the Node, so a node that joins or registers again has none. */
function lacksTopology(cluster: string, desired: DesiredMachine, { nodes }: Observation): boolean {
  if (stageOf(desired) !== 'ready') return true;
  if (!nodes) return false;
  const node = nodes.find(({ name }) => name === desired.machine.name);
  return !node || !hasTopology(node, cluster, hostOf(desired));
}

export function planStorage(
  { spec, features }: PlannedCluster,
  desiredMachines: DesiredMachine[],
  observed: Observation,
  isPartial = false,
): StoragePlan {
  if (!spec.addons.proxmoxCsi) return { addons: [], volumes: [], problems: [] };
  const nodes = desiredMachines.filter(
    ({ machine, system }) => runsKubernetes(machine.role) && system.type === 'vm',
  );
  const problems = checkPlugin(spec, observed);
  const volumes: PlannedVolume[] = [];
  // A partial run may not see a volume's disk, and must not create an empty one.
  for (const entry of isPartial ? [] : Object.entries(spec.volumes)) {
    const existing = checkExisting(entry, observed.disks);
    const disk = existing ?? placeNew(spec, entry, nodes, observed);
    if (isProblem(disk)) problems.push(disk);
    else volumes.push({ disk, exists: existing !== undefined, wantedGiB: entry[1].sizeGiB });
  }
  problems.push(...volumes.flatMap((volume) => checkVolume(volume, nodes, observed)));

  const disks = volumes.map(({ disk }) => disk).sort((a, b) => a.name.localeCompare(b.name));
  const used = [
    ...nodes.map(({ record }) => record.settings.storage),
    ...disks.map(({ storage }) => storage),
  ];
  const storages = [...new Set(used)].sort();
  const hosts = Object.fromEntries(nodes.map((node) => [node.machine.name, hostOf(node)]));
  const isMissing = nodes.some((node) => lacksTopology(spec.name, node, observed));
  const backup = wantedBackup(spec, features);
  const existing = nodes.flatMap((node) => node.existing ?? []);
  const wanted = { cluster: spec.name, disks, storages, backup, nodes: existing };
  const volumesAddon = persistentVolumes(wanted, observed.csiVolumes);
  if (backup && pendingAddons([volumesAddon], observed.machines).length > 0)
    problems.push(...checkBackupJobs(spec, nodes, observed));
  problems.push(...checkRestoredNodes(existing));
  const plugin = observed.addons.plugin ?? csiPlugin(spec);
  const addons = [
    { ...topology(spec.name, hosts), isMissing },
    plugin,
    storageClasses(storages, backup, observed.csiVolumes),
    volumesAddon,
  ].map((addon) => ({ ...addon, rank: plugin.rank }));
  const { access, problems: refusals } = planAccess(spec, { nodes, storages }, observed);
  if (isPartial) {
    const hasNewNodes = nodes.some((node) => stageOf(node) !== 'ready');
    return hasNewNodes
      ? { addons: addons.slice(0, 1), volumes, access, problems: refusals }
      : { addons: [], volumes, problems: [] };
  }
  return { addons, volumes, access, problems: [...problems, ...refusals] };
}
