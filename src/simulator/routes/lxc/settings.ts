import { forbidden } from '../../model/apiError';
import { isCardKey, isMountKey, parseCard, parseDrive, randomMac } from '../../model/devices';
import { normaliseTags, type Config } from '../../model/guest';
import { requireFittingMtu } from '../../model/network';
import { parseProperties, printProperties } from '../../model/values';
import { newDiskOf } from '../qemu/disks';
import { requireBridge, type Target } from '../qemu/privileges';
import type { Call } from '../route';
import { requireTagChange } from '../tags';
import { requireVolumeAccess } from '../volumeAccess';

/** A container before a change. A new container has only `unprivileged` in its config. */
export interface Container extends Target {
  config: Config;
}

const privilegesByKey: [keys: RegExp, privilege: string][] = [
  [/^(cores|cpuunits|cpulimit)$/, 'VM.Config.CPU'],
  [/^(rootfs|mp\d+)$/, 'VM.Config.Disk'],
  [/^(memory|swap)$/, 'VM.Config.Memory'],
  [/^(net\d+|nameserver|searchdomain|hostname)$/, 'VM.Config.Network'],
];

function rootOnly(what: string): Error {
  return forbidden(`${what} is only allowed for root@pam`);
}

function requireFeatures({ caller }: Call, container: Container, value?: string): void {
  const { features, unprivileged } = container.config;
  if (unprivileged !== '1') throw rootOnly('changing feature flags for privileged container');
  const [before, after] = [parseProperties(features, ''), parseProperties(value, '')];
  const changed = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  if (changed.some((key) => key !== 'nesting')) {
    throw rootOnly('changing feature flags (except nesting)');
  }
  if (changed.length > 0) caller.requireOnGuest(container, 'VM.Allocate');
}

function requireMount(call: Call, { vmid }: Container, value: string): void {
  const drive = parseDrive(value);
  if (drive.file.startsWith('/')) {
    throw rootOnly(`mount point type ${drive.file.startsWith('/dev/') ? 'device' : 'bind'}`);
  }
  const newDisk = newDiskOf(drive);
  if (newDisk) call.caller.require(`/storage/${newDisk.storageId}`, 'Datastore.AllocateSpace');
  else requireVolumeAccess(call, drive.file, vmid);
}

/** An undefined `value` means that the key is being deleted. */
export function requireKeyPrivileges(
  call: Call,
  container: Container,
  key: string,
  value?: string,
): void {
  const { caller } = call;
  if (caller.isRoot) return;
  if (/^dev\d+$/.test(key)) throw rootOnly('configuring device passthrough');
  if (key === 'hookscript') throw rootOnly('changing the hookscript');
  if (key === 'features') return requireFeatures(call, container, value);
  if (key === 'tags') return requireTagChange(call, container.vmid, container.config.tags, value);
  const [, privilege = 'VM.Config.Options'] =
    privilegesByKey.find(([keys]) => keys.test(key)) ?? [];
  caller.requireOnGuest(container, privilege);
  if (isMountKey(key) && value) requireMount(call, container, value);
  if (!isCardKey(key)) return;
  for (const card of [container.config[key], value]) if (card) requireBridge(call, card);
}

function storedCard(value: string): string {
  const { mac = randomMac(), options } = parseCard(value);
  const { name, ...rest } = options;
  return printProperties(`name=${name}`, { ...rest, hwaddr: mac, type: 'veth' });
}

/** The checks for both creating and changing a container. Returns the settings as stored. */
export function checkedSettings(call: Call, container: Container, given: Config): Config {
  const settings = { ...given };
  for (const [key, value] of Object.entries(given)) {
    requireKeyPrivileges(call, container, key, value);
    if (isCardKey(key)) settings[key] = storedCard(value);
    if (key === 'tags') settings.tags = normaliseTags(value);
    if (key === 'nameserver') settings.nameserver = value.split(/[,;\s]+/).join(' ');
  }
  requireFittingMtu(call.datacenter.host(call.host), { kind: 'lxc', config: settings });
  return settings;
}
