import { detailsOf, hasCode, messageOf, SlipwayError } from '../support/errors';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import type { Params, ProxmoxClient } from './client';
import { isVmidFree, listResources } from './cluster';
import { hasReason, isForbidden, isMissing } from './errors';
import { findConfig, getConfig, getStatus, guestPath, type GuestRef } from './guestState';
import { isUnconfined, withoutNestingWarning } from './nestingWarning';
import { outlastOutage } from './outlastOutage';
import { parseProperties } from './properties';
import { awaitCleanup, awaitRestart } from './qmCleanup';
import type { TaskOptions } from './tasks';
import { runWrite, type TaskTrace, type Write } from './write';

export { createVm } from './createVm';
export { getConfig, getStatus } from './guestState';
export type { GuestConfig, GuestRef, GuestStatus } from './guestState';
export { updateConfig } from './updateConfig';

export type PowerAction = 'start' | 'stop' | 'shutdown' | 'reboot';

const GIB_PER_UNIT: Record<string, number> = { K: 2 ** -20, M: 2 ** -10, G: 1, T: 2 ** 10 };

export function traceOf(guest: GuestRef, ...types: string[]): TaskTrace {
  return { host: guest.host, types, id: String(guest.vmid) };
}

export function taskType(guest: GuestRef, action: string): string {
  return `${guest.type === 'qemu' ? 'qm' : 'vz'}${action}`;
}

export function sizeInGiB(drive: string): number {
  const { size = '0' } = parseProperties(drive);
  return parseFloat(size) * (GIB_PER_UNIT[size.slice(-1)] ?? 2 ** -30);
}

/** Grows a disk to this size. Proxmox refuses to shrink one. */
export function resizeDisk(
  client: ProxmoxClient,
  guest: GuestRef,
  disk: string,
  sizeGiB: number,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const write: Write = {
    send: () => client.put(`${guestPath(guest)}/resize`, { disk, size: `${sizeGiB}G` }, signal),
    trace: traceOf(guest, 'resize'),
    tookEffect: async () =>
      sizeInGiB((await getConfig(client, guest, signal))[disk] ?? '') >= sizeGiB,
  };
  return runWrite(client, write, options);
}

type PowerOptions = TaskOptions & { shutdownSeconds?: number };

/** Succeeds if the guest is already running, or already stopped, as requested. */
export async function changePower(
  client: ProxmoxClient,
  guest: GuestRef,
  action: PowerAction,
  options: PowerOptions = {},
): Promise<void> {
  if (action === 'stop' || action === 'shutdown') return sendPower(client, guest, action, options);
  if (guest.type === 'lxc') {
    const config = await getConfig(client, guest, options.signal);
    const filtered = isUnconfined(config) ? withoutNestingWarning(options) : options;
    return sendPower(client, guest, action, filtered);
  }
  if (action === 'start') await awaitCleanup(client, guest, options);
  await sendPower(client, guest, action, options);
  if (action === 'reboot') await ensureRestart(client, guest, 'shut down', options);
}

/** Call after a task that starts the guest in a second task. `done` is what the first task did. */
export async function ensureRestart(
  client: ProxmoxClient,
  guest: GuestRef,
  done: string,
  options: TaskOptions,
): Promise<void> {
  if (await outlastOutage(options, () => awaitRestart(client, guest, options))) return;
  // Starting the guest ourselves either works, or fails with the cause.
  await changePower(client, guest, 'start', options).catch((error: unknown) => {
    if (!hasCode(error, 'proxmox-task-failed', 'proxmox-refused')) throw error;
    const message = `Guest ${guest.vmid} was ${done}, but did not start. ${messageOf(error)}`;
    throw new SlipwayError(message, detailsOf(error));
  });
}

/** For a VM that is paused, asleep, or held by QEMU after an I/O error. */
export async function resumeVm(
  client: ProxmoxClient,
  vm: GuestRef,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const write: Write = {
    send: () => client.post(`${guestPath(vm)}/status/resume`, {}, signal),
    trace: traceOf(vm, 'qmresume'),
    tookEffect: async (task) => task !== undefined,
  };
  await runWrite(client, write, options);
  const { runState } = await outlastOutage(options, () => getStatus(client, vm, signal));
  if (runState !== 'io-error') return;
  throw new SlipwayError(`QEMU paused VM ${vm.vmid} on ${vm.host} again because of an I/O error.`, {
    hint: 'Free some space on the storage of its disks, or repair that storage. Then resume the VM.',
  });
}

async function powerParams(
  client: ProxmoxClient,
  guest: GuestRef,
  action: PowerAction,
  { signal, shutdownSeconds }: PowerOptions,
): Promise<Params> {
  if (action !== 'stop') return action === 'start' ? {} : { timeout: shutdownSeconds };
  // A shutdown that hangs holds the lock that a stop needs. HA refuses this parameter.
  const { isHaManaged } = await getStatus(client, guest, signal);
  return isHaManaged ? {} : { 'overrule-shutdown': true };
}

async function sendPower(
  client: ProxmoxClient,
  guest: GuestRef,
  action: PowerAction,
  options: PowerOptions,
): Promise<void> {
  const { signal } = options;
  const goal = action === 'start' || action === 'reboot' ? 'running' : 'stopped';
  const isAtGoal = async (): Promise<boolean> =>
    (await getStatus(client, guest, signal)).status === goal;
  // For a guest under high availability, the task only passes the request to the HA manager.
  const haType = goal === 'running' ? 'hastart' : 'hastop';
  let isHandedOver = false;
  const params = await powerParams(client, guest, action, options);

  const write: Write = {
    async send() {
      const reply = await client.post(`${guestPath(guest)}/status/${action}`, params, signal);
      isHandedOver = String(reply).includes(`:${haType}:`);
      return reply;
    },
    trace: traceOf(guest, taskType(guest, action), ...(action === 'reboot' ? [] : [haType])),
    async tookEffect(task) {
      isHandedOver = task?.type === haType;
      return action === 'reboot' ? task !== undefined : isHandedOver || isAtGoal();
    },
  };
  try {
    await runWrite(client, write, options);
  } catch (error) {
    const mayBeThere = action !== 'reboot' && hasReason(error, /already running|not running/);
    if (!mayBeThere || !(await isAtGoal())) throw error;
  }
  if (!isHandedOver) return;
  // The HA manager may migrate a guest before it starts it.
  const isAtGoalElsewhere = async (error: unknown): Promise<boolean> => {
    if (!isMissing(error)) throw error;
    const { guests } = await listResources(client, signal);
    return guests.some(({ vmid, status }) => vmid === guest.vmid && status === goal);
  };
  const what = `guest ${guest.vmid} on ${guest.host} to be ${goal}, as requested from the HA manager`;
  await waitFor({ what, timeoutMs: 5 * MINUTE, signal, onWait: options.onLog }, async () =>
    (await outlastOutage(options, () => isAtGoal().catch(isAtGoalElsewhere)))
      ? undefined
      : new NotYet(),
  );
}

/**
 * Deletes a stopped guest with the disks that are both attached to it and named after it. Succeeds
 * if the guest is already deleted, but fails if it has moved to another host.
 */
export async function destroyGuest(
  client: ProxmoxClient,
  guest: GuestRef,
  options: TaskOptions & { purge?: boolean } = {},
): Promise<void> {
  const { signal, purge = true } = options;
  const isGone = (): Promise<boolean> => isVmidFree(client, guest.vmid, signal);
  try {
    const { digest } = await getConfig(client, guest, signal);
    const write: Write = {
      send: () => client.delete(guestPath(guest), { purge }, signal),
      trace: traceOf(guest, taskType(guest, 'destroy')),
      async tookEffect(task) {
        if (await isGone()) return true;
        return task !== undefined && !(await isUnchanged());
      },
      mayRepeat: () => isUnchanged(),
    };
    // Anyone can reuse a deleted guest's VMID, so a retry must find the very same guest.
    const isUnchanged = (): Promise<boolean> =>
      findConfig(client, guest, signal).then(
        (config) => config !== undefined && config.digest === digest,
        (error: unknown) => (isForbidden(error) ? false : Promise.reject(error)),
      );
    await runWrite(client, write, options);
  } catch (error) {
    // Privileges that were inherited from a pool disappear when the guest is deleted.
    if (!(isMissing(error) || isForbidden(error)) || !(await isGone())) throw error;
  }
}
