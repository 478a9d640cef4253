/** Chooses, on one host, where a machine's disk, image and boot ISO go. */
import type { Storage } from '../../../proxmox/cluster';
import type { Permissions } from '../../../proxmox/permissions';
import type { MachineEntry, MachineSettings, Problem, SpecPath } from '../../../spec/model';
import { best } from '../../../support/collections';
import { GIB, listInWords } from '../../../support/format';
import { holdsFiles } from '../../observe/files';
import { isProblem, offering, problemsWith } from '../../problems';

const { error } = problemsWith({ code: 'storage' });

// These types hold backups, raw devices or other hypervisors' guests, whatever their settings.
const TYPES_WITHOUT_DISKS = ['pbs', 'cephfs', 'esxi', 'iscsi', 'iscsidirect'];
const TYPES_WITHOUT_CONTAINERS = ['zfs', 'glusterfs'];

/** The content type of a machine's disks. */
export const DISK_CONTENT: Record<MachineSettings['type'], string> = {
  vm: 'images',
  lxc: 'rootdir',
};

function couldAllow({ type, available }: Storage, content: string): boolean {
  if (!available || TYPES_WITHOUT_DISKS.includes(type)) return false;
  return content !== DISK_CONTENT.lxc || !TYPES_WITHOUT_CONTAINERS.includes(type);
}

export function freeBytes(storage: Storage): number {
  return storage.totalBytes - storage.usedBytes;
}

interface Need {
  /** Such as "VM disks". */
  what: string;
  named: string | undefined;
  path: SpecPath;
  /** The required content type, if that alone makes a storage suitable. */
  content?: string;
  suits(storage: Storage): boolean;
  preferences(storage: Storage): (number | boolean)[];
}

function whyNot(host: string, need: Need, named: Storage | undefined): string {
  if (need.named === undefined)
    return `${host} has no storage for ${need.what} that the Proxmox user or token can see.`;
  if (!named)
    return `${host} has no storage "${need.named}" that the Proxmox user or token can see.`;
  if (!named.available) return `The storage "${named.name}" is not active on ${host}.`;
  return `The storage "${named.name}" on ${host} cannot hold ${need.what}.`;
}

function choose(host: string, storages: Storage[], need: Need): Storage | Problem {
  const suitable = storages.filter((storage) => storage.available && need.suits(storage));
  const allowed = suitable.filter((storage) => storage.name === (need.named ?? storage.name));
  const choice = best(allowed, need.preferences);
  if (choice) return choice;

  const named = storages.find((storage) => storage.name === need.named);
  const names = suitable.map((storage) => storage.name).sort();
  const remedy =
    names.length > 0
      ? `Use ${listInWords(names, 'or')}.`
      : 'Add a storage under Datacenter > Storage, or grant Datastore.Audit on an existing one.';
  const problem = error(need.path, `${whyNot(host, need, named)} ${remedy}`);
  if (need.named === undefined) return problem;
  if (named && need.content && couldAllow(named, need.content)) {
    problem.missingContent = { storage: named.name, content: [need.content] };
  }
  return offering(problem, need.named, names);
}

function forDisks({ settings }: MachineEntry): Pick<Need, 'what' | 'content' | 'suits'> {
  const what = settings.type === 'vm' ? 'VM disks' : 'containers';
  const content = DISK_CONTENT[settings.type];
  return { what, content, suits: (storage) => storage.content.includes(content) };
}

/** `preferred` is the storage of the machine's template, where a clone can be linked. */
export function chooseDiskStorage(
  host: string,
  storages: Storage[],
  entry: MachineEntry,
  { permissions, preferred }: { permissions: Permissions; preferred?: string },
): Storage | Problem {
  return choose(host, storages, {
    ...forDisks(entry),
    named: entry.settings.storage,
    path: entry.origins.storage ?? entry.path,
    // etcd is sensitive to the latency of a network storage.
    preferences: (storage) => [
      permissions.has('Datastore.AllocateSpace', `/storage/${storage.name}`),
      freeBytes(storage) >= entry.settings.diskGiB * GIB,
      storage.name === preferred,
      !storage.shared,
      freeBytes(storage),
    ],
  });
}

export function checkExtraDiskStorages(
  host: string,
  storages: Storage[],
  entry: MachineEntry,
): Problem[] {
  const choices = entry.settings.extraDisks.flatMap(({ storage: named }, index) => {
    const path = [...(entry.origins.extraDisks ?? entry.path), index, 'storage'];
    return named
      ? choose(host, storages, { ...forDisks(entry), named, path, preferences: () => [] })
      : [];
  });
  return choices.filter(isProblem);
}

export function chooseFileStorage(
  host: string,
  storages: Storage[],
  named: string | undefined,
  known: { permissions: Permissions; content: string[]; hasImage(storage: Storage): boolean },
): Storage | Problem {
  return choose(host, storages, {
    what: 'images and ISOs',
    named,
    path: ['proxmox', 'fileStorage'],
    suits: holdsFiles,
    preferences: (storage) => [
      known.permissions.has('Datastore.AllocateTemplate', `/storage/${storage.name}`),
      known.content.filter((content) => storage.content.includes(content)).length,
      known.hasImage(storage),
      storage.name === 'local',
      freeBytes(storage),
    ],
  });
}
