import { userOf } from '../access/accounts';
import { badParameters } from '../model/apiError';
import {
  bootDiskOf,
  isRunning,
  labelOf,
  requireUnlocked,
  type Guest,
  type GuestKind,
} from '../model/guest';
import { isHaManaged } from '../model/guestJobs';
import { holding } from '../model/locks';
import type { Task } from '../model/tasks';
import { parseProperties } from '../model/values';
import { guestOf, skipsLock, type Call, type Route } from './route';

type Action = (call: Call, guest: Guest, task: Task) => Promise<void>;

const start: Action = async ({ hypervisor }, guest, task) => {
  if (guest.config.template === '1') throw new Error("you can't start a vm if it's a template");
  if (isRunning(guest)) throw new Error(`${labelOf(guest)} already running`);
  await hypervisor.start(guest, task);
};

const stop: Action = async ({ hypervisor, cleanups }, guest, task) => {
  if (!isRunning(guest)) return;
  await task.spend('powerOff');
  await hypervisor.stop(guest, 'power-off');
  cleanups.schedule(guest, { reboot: false });
};

const shutdown: Action = async ({ hypervisor, cleanups }, guest, task) => {
  if (!isRunning(guest)) return;
  if (guest.ignoresShutdown) await task.until(new Promise(() => {}));
  await task.spend('shutdown');
  await hypervisor.stop(guest, 'shutdown');
  cleanups.schedule(guest, { reboot: false });
};

const reboot: Action = async (call, guest, task) => {
  if (!isRunning(guest)) return;
  await task.spend('shutdown');
  await call.hypervisor.stop(guest, 'shutdown');
  if (guest.kind === 'qemu') call.cleanups.schedule(guest, { reboot: true });
  else await start(call, guest, task);
};

const reset: Action = async ({ hypervisor }, guest) => {
  if (isRunning(guest)) await hypervisor.reset(guest);
};

/** QEMU retries the failed write, and pauses the VM again if the storage is still full. */
const resume: Action = async ({ datacenter }, guest) => {
  const { file = '' } = parseProperties(bootDiskOf(guest), 'file');
  const storage = datacenter.storageOf(guest.host, file);
  const isFull = storage.usedBytes(guest.host) >= storage.capacityBytes;
  if (guest.pause !== 'io-error' || !isFull) delete guest.pause;
};

const actions = { start, stop, shutdown, reboot, reset, resume };
type ActionName = keyof typeof actions;

function taskTypeOf({ kind }: Guest, action: ActionName): string {
  return `${kind === 'qemu' ? 'qm' : 'vz'}${action}`;
}

/** Without Sys.Modify on the host, interrupts only shutdowns by the caller or their tokens. */
function overruleShutdowns({ datacenter, caller }: Call, guest: Guest): void {
  const mayEndAll = caller.may(`/nodes/${guest.host}`, 'Sys.Modify');
  for (const task of datacenter.tasks.newestFirst()) {
    const { type, id, owner } = task.identity;
    const isShutdown = type === taskTypeOf(guest, 'shutdown') && id === String(guest.vmid);
    if (isShutdown && (mayEndAll || [owner, userOf(owner)].includes(caller.id))) task.interrupt();
  }
}

export function startPowerTask(call: Call, guest: Guest, action: ActionName): Task {
  const passesLock = skipsLock(call);
  if (call.params.flag('overrule-shutdown')) overruleShutdowns(call, guest);
  return call.startTask({
    type: taskTypeOf(guest, action),
    id: guest.vmid,
    work: (task) =>
      holding(call.datacenter.lockConfig(guest), async () => {
        // The guest may have been destroyed while this task waited for the lock.
        guestOf(call, guest.kind);
        if (!passesLock) requireUnlocked(guest);
        await actions[action](call, guest, task);
      }),
  });
}

/** The task ends as soon as HA has the request, before the guest's power state changes. */
function askHa(call: Call, guest: Guest, action: 'start' | 'stop' | 'shutdown'): Task {
  if (call.params.flag('overrule-shutdown')) {
    throw badParameters({ 'overrule-shutdown': 'Not applicable for HA resources.' });
  }
  const request = action === 'start' ? 'start' : 'stop';
  return call.startTask({
    type: `ha${request}`,
    id: guest.vmid,
    async work(task) {
      task.log(`Requesting HA ${request} for ${labelOf(guest)}`);
      await task.spend('configWrite');
      call.haManager.request(guest, action);
    },
  });
}

function goesThroughHa(action: ActionName): action is 'start' | 'stop' | 'shutdown' {
  return action === 'start' || action === 'stop' || action === 'shutdown';
}

/** If a container is in the wrong state, the call fails. For a VM, usually the task fails. */
function refuseEarly(guest: Guest, action: ActionName): void {
  const shutsDown = action === 'shutdown' || action === 'reboot';
  if (shutsDown && guest.pause && guest.pause !== 'io-error') {
    throw new Error('VM is paused - cannot shutdown');
  }
  if (guest.kind === 'qemu' && goesThroughHa(action)) return;
  if (isRunning(guest) === (action === 'start')) {
    throw new Error(`${labelOf(guest)} ${isRunning(guest) ? 'already' : 'not'} running`);
  }
}

function powerRoute(kind: GuestKind, action: ActionName): Route {
  return {
    method: 'POST',
    path: `/nodes/{node}/${kind}/{vmid}/status/${action}`,
    needs: ['/vms/{vmid}', 'VM.PowerMgmt'],
    handle(call) {
      const guest = guestOf(call, kind);
      if (action === 'start') call.datacenter.requireQuorum();
      refuseEarly(guest, action);
      if (goesThroughHa(action) && isHaManaged(call.datacenter, guest))
        return askHa(call, guest, action);
      return startPowerTask(call, guest, action);
    },
  };
}

const commonActions: ActionName[] = ['start', 'stop', 'shutdown', 'reboot'];

export const powerRoutes: Route[] = [
  ...commonActions.flatMap((action) => [powerRoute('qemu', action), powerRoute('lxc', action)]),
  powerRoute('qemu', 'reset'),
  powerRoute('qemu', 'resume'),
];
