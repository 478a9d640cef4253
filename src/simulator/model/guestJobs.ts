// The cluster's files that name guests: backup jobs, replication jobs and HA.
import type { Config, Guest } from './guest';
import { splitList } from './values';

/** A file of `/etc/pve` that has one section for each ID. */
export type Sections = Map<string, Config>;

export interface GuestJobs {
  backupJobs: Sections;
  /** By `<vmid>-<number>`. */
  replicationJobs: Sections;
  /** By `vm:<vmid>` or `ct:<vmid>`. */
  haResources: Sections;
  /** Only on PVE 9. */
  haRules: Sections;
  /** Only on PVE 8. */
  haGroups: Sections;
}

export function haIdOf({ kind, vmid }: Pick<Guest, 'kind' | 'vmid'>): string {
  return `${kind === 'qemu' ? 'vm' : 'ct'}:${vmid}`;
}

/** The state that HA is asked to keep a guest in. Undefined if it is no HA resource. */
export function haStateOf({ haResources }: GuestJobs, guest: Guest): string | undefined {
  const resource = haResources.get(haIdOf(guest));
  return resource && (resource.state ?? 'started');
}

export function isHaManaged(jobs: GuestJobs, guest: Guest): boolean {
  return (haStateOf(jobs, guest) ?? 'ignored') !== 'ignored';
}

export function replicationJobsOf({ replicationJobs }: GuestJobs, vmid: number): string[] {
  return [...replicationJobs.keys()].filter((id) => id.startsWith(`${vmid}-`));
}

function without(list: string | undefined, item: string): string {
  return splitList(list)
    .filter((other) => other !== item)
    .join(',');
}

/** A section that lists nothing else goes too. */
function removeFromLists(sections: Sections, key: string, item: string): void {
  for (const [id, section] of sections) {
    if (section[key] === undefined) continue;
    section[key] = without(section[key], item);
    if (!section[key]) sections.delete(id);
  }
}

export function removeFromHaRules({ haRules }: GuestJobs, sid: string): void {
  removeFromLists(haRules, 'resources', sid);
}

/** What `purge` adds to the removal of a guest. */
export function purgeGuest(jobs: GuestJobs, guest: Guest): void {
  for (const id of replicationJobsOf(jobs, guest.vmid)) jobs.replicationJobs.delete(id);
  removeFromLists(jobs.backupJobs, 'vmid', String(guest.vmid));
  for (const job of jobs.backupJobs.values()) {
    job.exclude = without(job.exclude, String(guest.vmid));
    if (!job.exclude) delete job.exclude;
  }
  if (jobs.haResources.delete(haIdOf(guest))) removeFromHaRules(jobs, haIdOf(guest));
}
