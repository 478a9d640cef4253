import { digestOf, isRunning, type Guest, type GuestKind } from '../model/guest';
import { deleteSnapshot, rollBack, takeSnapshot, type SnapshotJob } from '../model/snapshots';
import type { Task } from '../model/tasks';
import { startPowerTask } from './power';
import { guestOf, type Call, type Route } from './route';

/** Proxmox lists snapshots in no particular order, and adds `current`, which is not a snapshot. */
function list(guest: Guest): object[] {
  const rows = [...(guest.snapshots ?? [])].reverse().map(([name, { config }]) => ({
    name,
    snaptime: Number(config.snaptime ?? 0),
    description: config.description ?? '',
    parent: config.parent,
    snapstate: config.snapstate,
    ...(guest.kind === 'qemu' && { vmstate: Number('vmstate' in config) }),
  }));
  const current = {
    name: 'current',
    description: 'You are here!',
    digest: digestOf(guest),
    running: Number(isRunning(guest)),
    parent: guest.config.parent,
  };
  return [...rows, current];
}

/** Almost every error is reported by the task, not by the call. */
function startJob(
  call: Call,
  kind: GuestKind,
  action: string,
  work: (job: SnapshotJob) => Promise<void>,
): Task {
  const { datacenter, hypervisor, params } = call;
  const name = params.text('snapname');
  return call.startTask({
    type: `${kind === 'qemu' ? 'qm' : 'vz'}${action}`,
    id: params.number('vmid'),
    async work(task) {
      (await datacenter.lockConfig(guestOf(call, kind)))();
      datacenter.requireQuorum();
      await work({ datacenter, hypervisor, guest: guestOf(call, kind), name, task });
    },
  });
}

function create(call: Call, kind: GuestKind): Task {
  const { params } = call;
  const name = params.text('snapname');
  const reserved = kind === 'qemu' ? ['current', 'pending'] : ['current', 'vzdump'];
  if (reserved.includes(name)) {
    throw new Error(`unable to use snapshot name '${name}' (reserved name)`);
  }
  const options = {
    description: params.optional('description'),
    withMemory: params.flag('vmstate'),
  };
  return startJob(call, kind, 'snapshot', (job) => takeSnapshot(job, options));
}

function rollback(call: Call, kind: GuestKind): Task {
  const starts = call.params.flag('start');
  if (starts && call.datacenter.pve === 9) {
    call.caller.require(`/vms/${call.params.text('vmid')}`, 'VM.PowerMgmt');
  }
  return startJob(call, kind, 'rollback', async (job) => {
    await rollBack(job);
    if (starts && !isRunning(job.guest)) startPowerTask(call, job.guest, 'start');
  });
}

function routesOf(kind: GuestKind): Route[] {
  const path = `/nodes/{node}/${kind}/{vmid}/snapshot`;
  const needs: Route['needs'] = ['/vms/{vmid}', 'VM.Snapshot'];
  return [
    {
      method: 'GET',
      path,
      needs: ['/vms/{vmid}', 'VM.Audit'],
      handle: (call) => list(guestOf(call, kind)),
    },
    { method: 'POST', path, needs, handle: (call) => create(call, kind) },
    {
      method: 'POST',
      path: `${path}/{snapname}/rollback`,
      needs: [...needs, 'VM.Snapshot.Rollback'],
      handle: (call) => rollback(call, kind),
    },
    {
      method: 'DELETE',
      path: `${path}/{snapname}`,
      needs,
      handle: (call) => startJob(call, kind, 'delsnapshot', deleteSnapshot),
    },
  ];
}

export const snapshotRoutes: Route[] = [...routesOf('qemu'), ...routesOf('lxc')];
