/** Finds the volumes that Proxmox does not back up. A cluster backup contains no volume data. */
import { CSI_VOLUMES } from '../addons/csi/storage';
import {
  attachedDrive,
  isPluginDrive,
  listCsiVolumes,
  type CsiVolume,
} from '../addons/csi/volumes';
import { describeRestoredCopies } from '../engine/diff/volumeBackups';
import { installedAddons } from '../engine/observe/addons';
import { discoverCluster } from '../engine/observe/clusterAccess';
import type { Discovery, Reading } from '../engine/observe/discovery';
import { describeUnlisted, type UnlistedStorage } from '../engine/observe/files';
import { askKubernetes } from '../engine/observe/kubernetes';
import { findDisks } from '../engine/observe/volumeDisks';
import { listLocalVolumes, type LocalVolume } from '../kubernetes/localVolumes';
import type { Session } from '../machines/access/session';
import { drivesOf, isBackedUp, type Drive } from '../machines/drives';
import type { GuestConfig } from '../machines/owned';
import type { Guest } from '../proxmox/cluster';
import { backsUpGuest, listBackupJobs, selectsGuest, type BackupJob } from '../proxmox/jobs';
import { getPermissions, type Permissions } from '../proxmox/permissions';
import { parseProperties } from '../proxmox/properties';
import type { ClusterIdentity } from '../spec/identity';
import type { Activity } from '../support/activity';
import { describeInLine, throwIfCancelled } from '../support/errors';
import { listInWords } from '../support/format';
import { printable } from '../support/lines';

interface Gap {
  coverage: 'none' | 'unknown';
  reason: string;
  remedy: string;
}

export interface UncoveredVolume extends Gap {
  /** `unlisted` represents the volumes that could not be listed, and has no name. */
  kind: 'volume' | 'claim' | 'local' | 'unlisted';
  /** The name of the PersistentVolume. */
  name?: string;
  /** As `namespace/name`. */
  claim?: string;
  machine?: string;
}

type Disk = Pick<CsiVolume, 'name' | 'claim' | 'volid' | 'host' | 'isManaged' | 'isProvisioned'>;

interface Facts {
  discovery: Discovery;
  readings: Reading[];
  permissions: Permissions;
  /** Undefined if the Proxmox user is not allowed to list backup jobs. */
  jobs: BackupJob[] | undefined;
}

function labelOf({ name, vmid }: Guest): string {
  return name ? `${name} (${vmid})` : `guest ${vmid}`;
}

function unlisted(reason: string, remedy: string): UncoveredVolume {
  return { kind: 'unlisted', coverage: 'unknown', reason, remedy };
}

function jobGap(guest: Guest, { jobs, permissions }: Facts): Gap | undefined {
  if (!jobs) {
    const reason = 'The Proxmox user or token is not allowed to list backup jobs.';
    return { coverage: 'unknown', reason, remedy: 'Grant it Sys.Audit on /.' };
  }
  if (jobs.some((job) => backsUpGuest(job, guest))) return undefined;
  const label = labelOf(guest);
  // Proxmox reports a guest's pool only to users who can see that pool.
  const unseen = jobs.find(
    ({ pool, isEnabled }) => isEnabled && pool && !permissions.has('Pool.Audit', `/pool/${pool}`),
  );
  if (unseen && !guest.pool) {
    const reason = `The Proxmox user or token is not allowed to see whether ${label} is in the pool of the job ${unseen.id}.`;
    return { coverage: 'unknown', reason, remedy: 'Grant it Pool.Audit on that pool.' };
  }
  const job = jobs.find((candidate) => selectsGuest(candidate, guest));
  if (!job) {
    const reason = `No backup job includes ${label}.`;
    return {
      coverage: 'none',
      reason,
      remedy: 'Add the guest to a job under Datacenter > Backup.',
    };
  }
  const reason = job.isEnabled
    ? `The backup job ${job.id} runs only on ${job.host}, and ${label} is on ${guest.host}.`
    : `The backup job ${job.id}, which includes ${label}, is disabled.`;
  return { coverage: 'none', reason, remedy: 'Edit the job under Datacenter > Backup.' };
}

/** If any gap is certain, the combined coverage is `none` rather than `unknown`. */
function joined(...found: (Gap | undefined)[]): Gap | undefined {
  const gaps = found.flatMap((gap) => gap ?? []);
  if (gaps.length === 0) return undefined;
  return {
    coverage: gaps.some(({ coverage }) => coverage === 'none') ? 'none' : 'unknown',
    reason: gaps.map(({ reason }) => reason).join(' '),
    remedy: gaps.map(({ remedy }) => remedy).join(' '),
  };
}

/** The volume may be on a guest whose settings could not be read. */
function unreadGap({ discovery }: Facts, mayHaveIt: (guest: Guest) => boolean): Gap | undefined {
  const unread = discovery.unverified.find(({ guest }) => mayHaveIt(guest));
  if (!unread) return undefined;
  const reason = `It may be on ${labelOf(unread.guest)}, but ${unread.reason}.`;
  return { coverage: 'unknown', reason, remedy: 'Fix that problem, and back up again.' };
}

function checkDisk(disk: Disk, facts: Facts): UncoveredVolume | undefined {
  const { name, claim, isProvisioned, isManaged } = disk;
  const volume = { kind: isProvisioned ? 'claim' : 'volume', name, claim } as const;
  const holders = facts.readings.flatMap(({ guest, config }) => {
    const drive = attachedDrive(disk, { host: guest.host, config });
    if (!drive) return [];
    const excluded: Gap = {
      coverage: 'none',
      reason: `It is attached to ${labelOf(guest)} with backup=0.`,
      remedy: isManaged
        ? 'Set `addons.proxmoxCsi.backup: true` and apply.'
        : 'Give its storage class or its PersistentVolume `backup: "true"`.',
    };
    const gap = joined(isBackedUp(config, drive.slot) ? undefined : excluded, jobGap(guest, facts));
    return { machine: guest.name, gap };
  });
  if (holders.some(({ gap }) => !gap)) return undefined;
  if (holders[0]?.gap) return { ...volume, machine: holders[0].machine, ...holders[0].gap };
  const detached: Gap = {
    coverage: 'none',
    reason: 'It is not attached to any VM, and Proxmox backs up only attached disks.',
    remedy: 'Keep the volume mounted in a running pod.',
  };
  const unread = unreadGap(facts, ({ host }) => host === (disk.host ?? host));
  return { ...volume, ...(unread ?? detached) };
}

/** A container's config shows which disk holds a folder. A VM's config does not. */
function drivesThatMayHold({ path }: LocalVolume, config: GuestConfig): Drive[] {
  const disks = drivesOf(config).filter((drive) => {
    const holdsFiles = !drive.isCdrom && !/^(unused|efidisk|tpmstate)/.test(drive.slot);
    return holdsFiles && !isPluginDrive(config, drive);
  });
  if (!path || !config.rootfs) return disks;
  const folderOf = ({ slot }: Drive): string =>
    `/${parseProperties(config[slot] ?? '').mp ?? ''}/`.replace(/\/+/g, '/');
  return disks
    .filter((drive) => `${path}/`.startsWith(folderOf(drive)))
    .sort((a, b) => folderOf(b).length - folderOf(a).length)
    .slice(0, 1);
}

function driveGap(volume: LocalVolume, guest: Guest, config: GuestConfig): Gap | undefined {
  const drives = drivesThatMayHold(volume, config);
  const excluded = drives.filter(({ slot }) => !isBackedUp(config, slot));
  if (excluded.length === 0) return undefined;
  const isCertain = excluded.length === drives.length;
  const slots = listInWords(
    excluded.map(({ slot }) => slot),
    'or',
  );
  const isHostFolder = guest.type === 'lxc' && excluded.some(({ storage }) => !storage);
  return {
    coverage: isCertain ? 'none' : 'unknown',
    reason: `It ${isCertain ? 'is' : 'may be'} on ${slots} of ${labelOf(guest)}, which Proxmox excludes from backups.`,
    remedy: isHostFolder
      ? 'Proxmox never backs up a folder or device of the host, so back up that data yourself.'
      : "Tick Backup in that disk's settings in Proxmox.",
  };
}

function checkLocal(volume: LocalVolume, facts: Facts): UncoveredVolume | undefined {
  const { name, claim, nodes } = volume;
  const machine = facts.discovery.machines.find(({ record }) => nodes.includes(record.name));
  const reading = facts.readings.find(({ guest }) => guest.vmid === machine?.ref.vmid);
  // Proxmox reports no names for the guests on an offline host.
  const gap = reading
    ? joined(driveGap(volume, reading.guest, reading.config), jobGap(reading.guest, facts))
    : unreadGap(facts, (guest) => !guest.name || nodes.includes(guest.name));
  return gap && { kind: 'local', name, claim, machine: machine?.record.name, ...gap };
}

/** The disks in `volumes` exist even if Kubernetes has no object for them or does not respond. */
async function withSpecDisks(
  { client }: Session,
  { cluster, resources, machines }: Discovery,
  known: Disk[],
  signal: AbortSignal | undefined,
): Promise<{ disks: Disk[]; storages: UnlistedStorage[] }> {
  const storages: UnlistedStorage[] = [];
  if (!installedAddons(machines).includes(CSI_VOLUMES)) return { disks: known, storages };
  const others = (await findDisks(client, resources, cluster.name, signal, storages))
    .filter((disk) => !known.some(({ volid, host }) => volid === disk.volid && host === disk.host))
    .map((disk) => ({ ...disk, isManaged: true, isProvisioned: false }));
  return { disks: [...known, ...others], storages };
}

async function readFacts(
  { client }: Session,
  discovery: Discovery,
  signal: AbortSignal | undefined,
): Promise<Facts> {
  const [jobs, permissions] = await Promise.all([
    listBackupJobs(client, signal),
    getPermissions(client, signal),
  ]);
  // The name in the resource list can be out of date.
  const readings = discovery.readings.map((reading) => {
    const name = reading.config.name ?? reading.config.hostname;
    return { ...reading, guest: { ...reading.guest, name } };
  });
  return { discovery, readings, jobs, permissions };
}

async function findUncovered(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<UncoveredVolume[]> {
  const { signal } = activity;
  const discovery = await discoverCluster(session, cluster, signal);
  const { value, fault } = await askKubernetes(session, discovery.machines, activity, (api) =>
    Promise.all([listCsiVolumes(api, cluster.name, signal), listLocalVolumes(api, signal)]),
  );
  const [ofPlugin = [], withAffinity = []] = value ?? [];
  const local = withAffinity.filter(({ name }) => !ofPlugin.some((other) => other.name === name));
  const { disks, storages } = await withSpecDisks(session, discovery, ofPlugin, signal);
  // A user may have attached a disk to a guest of their own.
  if (disks.length > 0) await discovery.readAll();
  const facts = await readFacts(session, discovery, signal);
  for (const machine of discovery.machines) {
    const copies = describeRestoredCopies(machine);
    if (copies) activity.warn(printable(copies));
  }

  const uncovered = [
    ...disks.flatMap((disk) => checkDisk(disk, facts) ?? []),
    ...local.flatMap((volume) => checkLocal(volume, facts) ?? []),
    ...storages.map((storage) => unlisted(describeUnlisted(storage), 'Repair that storage.')),
  ];
  if (fault === undefined) return uncovered;
  const reason = `Kubernetes did not list the volumes: ${fault.split('\n')[0]}`;
  return [...uncovered, unlisted(reason, 'Back up again when the Kubernetes API responds.')];
}

function describeUncovered(volume: UncoveredVolume): string {
  const { kind, name, claim, coverage, reason, remedy } = volume;
  const subject = {
    volume: `the volume ${name}`,
    claim: `the volume of the claim ${claim ?? name}`,
    local: `the local volume of the claim ${claim}`,
    unlisted: 'all volumes',
  }[kind];
  const finding =
    coverage === 'none'
      ? `Proxmox does not back up ${subject}.`
      : `Slipway cannot tell whether Proxmox backs up ${subject}.`;
  return printable(`${finding} ${reason} ${remedy}`);
}

/** Warns about each uncovered volume. It rejects only when it is cancelled. */
export async function reportUncoveredVolumes(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<UncoveredVolume[]> {
  activity.status('Looking for volumes that Proxmox does not back up');
  const uncovered = await findUncovered(session, cluster, activity).catch((error: unknown) => {
    throwIfCancelled(activity.signal);
    return [unlisted(describeInLine(error), 'Fix that problem, and back up again.')];
  });
  for (const volume of uncovered) activity.warn(describeUncovered(volume));
  return uncovered;
}
