import { randomUUID } from 'node:crypto';
import { forbidden, taskMessageOf } from '../../model/apiError';
import { drivesOf, isCardKey, isCdrom } from '../../model/devices';
import { labelOf, normaliseTags, writeKey, type Config, type Guest } from '../../model/guest';
import { holding } from '../../model/locks';
import type { Task } from '../../model/tasks';
import { epochSeconds } from '../../model/values';
import { startPowerTask } from '../power';
import type { Call, Route } from '../route';
import { requireTagChange } from '../tags';
import { withDisks } from './disks';
import type { Target } from './privileges';
import { restore } from './vzdump';
import { checkedSettings } from './settings';

const ownParameters = [
  ...['node', 'vmid', 'pool', 'start', 'storage', 'force', 'unique', 'bwlimit'],
  ...['ha-managed', 'live-restore', 'import-working-storage'],
];

/** Since 9.2.0, qemu-server passes a Perl hash as the old tags, and its address becomes a tag. */
const strayTag = 'HASH(0x5581d3a4c2e8)';

function defaultBootOrder(config: Config): string {
  const drives = drivesOf(config).filter(([slot]) => !/^(efidisk|tpmstate)/.test(slot));
  const devices = [
    drives.find(([, drive]) => !isCdrom(drive))?.[0],
    drives.find(([, drive]) => isCdrom(drive))?.[0],
    Object.keys(config).filter(isCardKey).sort()[0],
  ].filter(Boolean);
  return devices.length > 0 ? `order=${devices.join(';')}` : '';
}

function writeFirstConfig(call: Call, guest: Guest, settings: Config): void {
  const { datacenter } = call;
  const config: Config = {
    boot: defaultBootOrder(settings),
    smbios1: `uuid=${randomUUID()}`,
    vmgenid: randomUUID(),
    ...settings,
    meta: `creation-qemu=${datacenter.pve === 8 ? '9.2.0' : '10.1.2'},ctime=${epochSeconds()}`,
  };
  // PVE 8 stores the tags as given. PVE 9 checks them now, before the VM has joined its pool.
  if (config.tags !== undefined && datacenter.pve === 9) {
    requireTagChange(call, guest.vmid, strayTag, config.tags);
    config.tags = normaliseTags(config.tags);
  }
  guest.config = {};
  for (const [key, value] of Object.entries(config)) writeKey(guest, key, value);
}

export function requireAllocation({ caller, datacenter, params }: Call, target: Target): void {
  const { vmid, pool } = target;
  datacenter.requireQuorum();
  if (pool) datacenter.pool(pool);
  if (params.flag('start') && datacenter.pve === 9) caller.requireOnGuest(target, 'VM.PowerMgmt');
  const paths = pool ? [`/vms/${vmid}`, `/pool/${pool}`] : [`/vms/${vmid}`];
  if (!paths.some((path) => caller.may(path, 'VM.Allocate'))) throw forbidden();
}

function create(call: Call): Task {
  const { datacenter, params, host } = call;
  const target = { vmid: params.number('vmid'), pool: params.optional('pool') };
  const { vmid } = target;
  requireAllocation(call, target);
  if (params.optional('archive')) return restore(call, vmid);
  const settings = checkedSettings(call, target, params.except(...ownParameters));
  const refuse = (why: string): Error => new Error(`unable to create VM ${vmid} - ${why}`);
  const rival = datacenter.guests.get(vmid);
  if (rival) throw refuse(`${labelOf(rival)} already exists on node '${rival.host}'`);

  // Until the disks exist, the new VM's config contains only the lock.
  const guest: Guest = { vmid, kind: 'qemu', host, config: { lock: 'create' }, pending: {} };
  datacenter.guests.set(vmid, guest);

  async function build(task: Task): Promise<void> {
    await task.spend('configWrite');
    await withDisks(call, { guest, settings, task }, (complete) =>
      writeFirstConfig(call, guest, complete),
    ).catch((error: unknown) => Promise.reject(refuse(taskMessageOf(error))));
    guest.pool = target.pool;
  }

  return call.startTask({
    type: 'qmcreate',
    id: vmid,
    undo: () => datacenter.guests.delete(vmid),
    async work(task) {
      await holding(datacenter.lockConfig(guest), () => build(task));
      if (!params.flag('start')) return;
      task.log('Execute autostart');
      startPowerTask(call, guest, 'start');
    },
  });
}

export const createRoute: Route = { method: 'POST', path: '/nodes/{node}/qemu', handle: create };
