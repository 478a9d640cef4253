import { ApiError, messageOf } from '../../model/apiError';
import { warnAboutNesting } from '../../model/containers';
import { isMountKey } from '../../model/devices';
import { labelOf, writeKey, type Config, type Guest } from '../../model/guest';
import { holding } from '../../model/locks';
import type { Task } from '../../model/tasks';
import { startPowerTask } from '../power';
import { requireAllocation } from '../qemu/create';
import { checkSshKeys } from '../qemu/settings';
import type { Call, Route } from '../route';
import { requireVolumeAccess } from '../volumeAccess';
import { makeMounts, requireMountStorages } from './mounts';
import { checkedSettings } from './settings';

const ownParameters = [
  ...['node', 'vmid', 'pool', 'start', 'storage', 'force', 'unique', 'bwlimit', 'restore'],
  ...['ostemplate', 'password', 'ssh-public-keys', 'unprivileged', 'ignore-unpack-errors'],
  'ha-managed',
];

function isUnprivileged({ params, datacenter, caller }: Call): boolean {
  const isStrict = datacenter.pve === 9;
  const unprivileged = (params.optional('unprivileged') ?? (isStrict ? '1' : '0')) === '1';
  if (isStrict && !unprivileged) caller.require('/', 'Sys.Modify');
  return unprivileged;
}

/** A mount given as a bare size goes on the call's `storage`, as does the default `rootfs`. */
function withStorages({ params }: Call, given: Config): Config {
  const storage = params.optional('storage') ?? 'local';
  const mounts = Object.keys(given).filter(isMountKey);
  if (mounts.length > 0 && !given.rootfs) {
    throw new Error("mount points configured, but 'rootfs' not set - aborting");
  }
  const settings: Config = { rootfs: `${storage}:4`, ...given };
  for (const key of mounts) settings[key] = given[key]?.replace(/^[\d.]+$/, `${storage}:$&`) ?? '';
  return settings;
}

function requireTemplateAccess(call: Call, volid: string): void {
  const content = requireVolumeAccess(call, volid)?.content ?? 'vztmpl';
  if (content !== 'vztmpl') {
    throw new Error(`unable to use volume ${volid} - content type needs to be 'vztmpl'`);
  }
}

async function build(call: Call, guest: Guest, settings: Config, task: Task): Promise<void> {
  const { datacenter, params, host } = call;
  const volid = params.text('ostemplate');
  const template = datacenter.findVolume(host, volid);
  if (!template) throw new Error(`volume '${volid}' does not exist`);
  const fileName = volid.replace(/^.*\//, '');
  task.log(
    `extracting archive '${datacenter.storageOf(host, volid).pathOf(`vztmpl/${fileName}`)}'`,
  );
  await task.spend('templateUnpack');
  const complete = await makeMounts(call, { guest, settings, task }, template.source ?? volid);

  const arch = fileName.includes('arm64') ? 'arm64' : 'amd64';
  const ostype = /^[a-z]+/.exec(fileName)?.[0] ?? 'unmanaged';
  task.log(`Detected container architecture: ${arch}`);
  const defaults = { arch, ostype, hostname: `CT${guest.vmid}`, memory: '512', swap: '512' };
  guest.config = {};
  for (const [key, value] of Object.entries({ ...defaults, ...complete }))
    writeKey(guest, key, value);
  guest.authorizedKeys = params.optional('ssh-public-keys');
  guest.pool = params.optional('pool');
  warnAboutNesting(datacenter, guest, task);
}

function create(call: Call): Task {
  const { datacenter, params, host } = call;
  if (params.flag('restore')) throw new ApiError(501, 'the simulator does not restore backups');
  const vmid = params.number('vmid');
  const config: Config = isUnprivileged(call) ? { unprivileged: '1' } : {};
  const container = { vmid, pool: params.optional('pool'), config };
  const rival = datacenter.guests.get(vmid);
  if (rival) throw new Error(`${labelOf(rival)} already exists on node '${rival.host}'`);
  checkSshKeys(params.optional('ssh-public-keys') ?? '');
  requireAllocation(call, container);
  const given = withStorages(call, params.except(...ownParameters));
  const settings = { ...checkedSettings(call, container, given), ...config };
  requireTemplateAccess(call, params.text('ostemplate'));
  requireMountStorages(call, settings);

  const guest: Guest = { vmid, kind: 'lxc', host, config: { lock: 'create' }, pending: {} };
  datacenter.guests.set(vmid, guest);
  return call.startTask({
    type: 'vzcreate',
    id: vmid,
    undo: () => datacenter.guests.delete(vmid),
    async work(task) {
      await holding(datacenter.lockConfig(guest), () => build(call, guest, settings, task)).catch(
        (error) => Promise.reject(new Error(`unable to create CT ${vmid} - ${messageOf(error)}`)),
      );
      if (params.flag('start')) startPowerTask(call, guest, 'start');
    },
  });
}

export const createContainerRoute: Route = {
  method: 'POST',
  path: '/nodes/{node}/lxc',
  handle: create,
};
