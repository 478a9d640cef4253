/** Waits for the guests that Proxmox is still creating, since they may be ours. */
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, listResources, type Guest, type Resources } from '../../proxmox/cluster';
import { listRecentTasks } from '../../proxmox/taskHistory';
import type { Activity } from '../../support/activity';
import { MINUTE, waitFor, NotYet } from '../../support/wait';

/** The resource list may show a guest as nameless for a few seconds after it gets its name. */
export function isNameless({ name, vmid }: Guest): boolean {
  return !name || name === `VM ${vmid}` || name === `CT${vmid}`;
}

/** Proxmox writes a new guest's name and record last, so a nameless guest may be ours. */
export function unfinishedGuests(resources: Resources): Guest[] {
  const online = onlineHosts(resources);
  return resources.guests.filter((guest) => {
    const { lock, host } = guest;
    return (lock === 'create' || lock === 'clone') && isNameless(guest) && online.includes(host);
  });
}

/** A run that was killed leaves its tasks running. Other locked guests are someone else's. */
async function isBeingCreatedByUs(
  client: ProxmoxClient,
  { host, vmid, lock }: Guest,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  // A clone task is listed under the VMID of the template.
  const filter = lock === 'create' ? { host, vmid } : { host };
  const tasks = await listRecentTasks(client, filter, signal);
  return tasks.some(({ state, user, type }) => {
    return state === 'running' && user === client.user && type.endsWith(lock ?? '');
  });
}

export function awaitNewGuests(client: ProxmoxClient, activity: Activity): Promise<Resources> {
  const { signal } = activity;
  const wait = {
    what: 'Proxmox to finish creating guests',
    timeoutMs: 10 * MINUTE,
    hint: 'Check the task in Proxmox, and stop it if it is stuck.',
    signal,
  };
  let shown: number | undefined;
  return waitFor(wait, async () => {
    const resources = await listResources(client, signal);
    const unfinished = unfinishedGuests(resources);
    for (const guest of unfinished) {
      if (!(await isBeingCreatedByUs(client, guest, signal))) continue;
      const subject = `guest ${guest.vmid} on ${guest.host}`;
      if (shown !== guest.vmid)
        activity.status(`Waiting for Proxmox to finish creating ${subject}`);
      shown = guest.vmid;
      return new NotYet(
        `A task that this Proxmox user or token started is still creating ${subject}.`,
      );
    }
    // A task may have ended since the list was read.
    return unfinished.length > 0 ? listResources(client, signal) : resources;
  });
}
