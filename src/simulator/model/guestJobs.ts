// The cluster's config files that refer to guests: backup jobs, replication jobs and HA.
import type { Config, Guest } from './guest';
import { splitList } from './values';

/** A file of `/etc/pve` that has one section for each ID. */
export type Sections = Map<string, Config>;

export interface GuestJobs {
  backupJobs: Sections;
  /** Keyed by `<vmid>-<number>`. */
  replicationJobs: Sections;
  /** Keyed by `vm:<vmid>` or `ct:<vmid>`. */
  haResources: Sections;
  /** Only on PVE 9. */
  haRules: Sections;
  /** Only on PVE 8. */
  haGroups: Sections;
}

export function haIdOf({ kind, vmid }: Pick<Guest, 'kind' | 'vmid'>): string {
  return `${kind === 'qemu' ? 'vm' : 'ct'}:${vmid}`;
}

/** The guest's requested HA state. Undefined if the guest is not an HA resource. */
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

/** Also deletes any section whose list becomes empty. */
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

/** The extra cleanup that `purge` does when a guest is deleted. */
export function purgeGuest(jobs: GuestJobs, guest: Guest): void {
  for (const id of replicationJobsOf(jobs, guest.vmid)) jobs.replicationJobs.delete(id);
  removeFromLists(jobs.backupJobs, 'vmid', String(guest.vmid));
  for (const job of jobs.backupJobs.values()) {
    job.exclude = without(job.exclude, String(guest.vmid));
    if (!job.exclude) delete job.exclude;
  }
  if (jobs.haResources.delete(haIdOf(guest))) removeFromHaRules(jobs, haIdOf(guest));
}
