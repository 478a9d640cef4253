import { badParameters } from '../model/apiError';
import { isRunning, labelOf, requireUnlocked, type Guest, type GuestKind } from '../model/guest';
import { isHaManaged } from '../model/guestJobs';
import { holding } from '../model/locks';
import type { Task } from '../model/tasks';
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

const actions = { start, stop, shutdown, reboot, reset };
type ActionName = keyof typeof actions;

export function startPowerTask(call: Call, guest: Guest, action: ActionName): Task {
  const passesLock = skipsLock(call);
  return call.startTask({
    type: `${guest.kind === 'qemu' ? 'qm' : 'vz'}${action}`,
    id: guest.vmid,
    work: (task) =>
      holding(call.datacenter.lockConfig(guest), async () => {
        // It may have been destroyed while this task waited for the lock.
        guestOf(call, guest.kind);
        if (!passesLock) requireUnlocked(guest);
        await actions[action](call, guest, task);
      }),
  });
}

/** The task ends as soon as HA has the request, before the guest has changed. */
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

/** A container in the wrong state is refused by the call; a VM mostly by the task. */
function refuseEarly(guest: Guest, action: ActionName): void {
  if (guest.kind === 'qemu' && action !== 'reboot' && action !== 'reset') return;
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
      const goesThroughHa = action !== 'reboot' && action !== 'reset';
      if (goesThroughHa && isHaManaged(call.datacenter, guest)) return askHa(call, guest, action);
      return startPowerTask(call, guest, action);
    },
  };
}

const commonActions: ActionName[] = ['start', 'stop', 'shutdown', 'reboot'];

export const powerRoutes: Route[] = [
  ...commonActions.flatMap((action) => [powerRoute('qemu', action), powerRoute('lxc', action)]),
  powerRoute('qemu', 'reset'),
];
