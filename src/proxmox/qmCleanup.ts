/**
 * When a VM's process exits, Proxmox runs `qm cleanup` for it a moment later. If the VM runs again
 * by then, qemu-server 9.1.13 and later hold its config lock for 30 s.
 */
import { MINUTE, NotYet, SECOND, sleep, waitFor } from '../support/wait';
import type { ProxmoxClient } from './client';
import { getStatus, type GuestRef } from './guestState';
import { listRecentTasks } from './taskHistory';
import type { TaskOptions } from './tasks';

// `qm cleanup` takes about a second to load, and task times are whole seconds.
const CLEANUP_MS = 3 * SECOND;
const RESTART_MS = MINUTE;

/** The cleanup is not a task and is invisible in the API, so this uses the last stop's time. */
export async function awaitCleanup(
  client: ProxmoxClient,
  vm: GuestRef,
  { signal, onLog }: TaskOptions,
): Promise<void> {
  const tasks = await listRecentTasks(client, vm, signal);
  const stoppedAt = tasks.find(({ type }) => /^qm(stop|shutdown|rollback)$/.test(type))?.endedAt;
  if (!stoppedAt) return;
  const remainingMs = stoppedAt.getTime() + CLEANUP_MS - client.serverTime(Date.now());
  if (remainingMs <= 0) return;
  onLog?.('Waiting for Proxmox to clean up after the last stop');
  await sleep(Math.min(remainingMs, CLEANUP_MS), signal);
}

/**
 * A reboot task ends when the VM is off. `qm cleanup` then starts the VM in a task owned by root,
 * which is visible only with Sys.Audit. A rollback task, for a VM or a container, does not wait for
 * the start either. Returns false if the start failed or never happened.
 */
export function awaitRestart(
  client: ProxmoxClient,
  guest: GuestRef,
  { signal, onLog }: TaskOptions,
): Promise<boolean> {
  const givesUpAt = Date.now() + RESTART_MS;
  const wait = {
    what: `guest ${guest.vmid} on ${guest.host} to start again`,
    timeoutMs: 30 * MINUTE,
    hint: 'Check its Task History in Proxmox.',
  };
  return waitFor({ ...wait, signal, onWait: onLog }, async () => {
    const tasks = await listRecentTasks(client, guest, signal);
    const stop = tasks.find(({ type }) => /^(qm|vz)(reboot|rollback)$/.test(type));
    const since = stop?.startedAt ?? new Date();
    const start = tasks.find(
      ({ type, startedAt }) => /^(qm|vz)start$/.test(type) && startedAt >= since,
    );
    if (start?.state === 'running') return new NotYet('Its start task is still running.');
    if ((await getStatus(client, guest, signal)).status === 'running') return true;
    return start?.state === 'failed' || Date.now() > givesUpAt ? false : new NotYet();
  });
}
