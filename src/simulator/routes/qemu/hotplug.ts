import { badParameters } from '../../model/apiError';
import { isCardKey, isCdrom, isDriveKey, parseDrive } from '../../model/devices';
import { isRunning, type Guest } from '../../model/guest';
import { applyPending, applyPendingKey } from '../../model/pending';
import type { Call } from '../route';

const immediateKeys =
  /^(description|hookscript|lock|migrate_\w+|name|onboot|protection|shares|startup|tags|vmstatestorage|cpu(limit|units)|ci\w+|ipconfig\d+|nameserver|searchdomain|sshkeys|unused\d+)$/;
const fixedWhileRunning = ['aio', 'cache', 'discard', 'iothread', 'queues', 'ro', 'ssd'];

type Verdict = 'now' | 'next-start' | 'impossible';

function driveVerdict({ config, pending }: Guest, slot: string): Verdict {
  const [previous, next] = [config[slot], pending[slot]];
  const plugsDisks = /^1$|\bdisk\b/.test(config.hotplug ?? '1');
  const plugs = plugsDisks && /^(scsi|virtio)/.test(slot) ? 'now' : 'next-start';
  if (!previous || !next) return plugs;
  const [from, to] = [parseDrive(previous), parseDrive(next)];
  if (isCdrom(from) !== isCdrom(to)) return 'impossible';
  if (isCdrom(from)) return 'now';
  if (from.file !== to.file) return plugs;
  const needsRestart = fixedWhileRunning.some((key) => from.options[key] !== to.options[key]);
  return needsRestart ? 'next-start' : 'now';
}

/** Proxmox's default `hotplug` covers disks, USB and network cards, but not CPUs or memory. */
function verdictOn(guest: Guest, key: string): Verdict {
  if (isDriveKey(key)) return driveVerdict(guest, key);
  const { config, pending } = guest;
  if (/^(usb\d+|tablet)$/.test(key))
    return /^1$|\busb\b/.test(config.hotplug ?? '1') ? 'now' : 'next-start';
  // The balloon's size can change at runtime, but the device cannot be added or removed.
  if (key === 'balloon')
    return (config.balloon === '0') === (pending.balloon === '0') ? 'now' : 'next-start';
  if (isCardKey(key) && !(config[key] && pending[key]))
    return /^1$|\bnetwork\b/.test(config.hotplug ?? '1') ? 'now' : 'next-start';
  return immediateKeys.test(key) || isCardKey(key) ? 'now' : 'next-start';
}

/** Applies the changed keys that can take effect now. The others stay pending. */
export async function applyChanges(call: Call, guest: Guest, changedKeys: string[]): Promise<void> {
  const { datacenter, hypervisor } = call;
  for (const [key, value] of Object.entries(guest.pending)) {
    if (value === (guest.config[key] ?? null)) delete guest.pending[key];
  }
  if (!isRunning(guest)) return applyPending(datacenter, guest);

  const errors: Record<string, string> = {};
  const keys = changedKeys.filter((key) => key in guest.pending);
  for (const key of keys) {
    const verdict = verdictOn(guest, key);
    if (verdict === 'now') applyPendingKey(datacenter, guest, key);
    if (verdict === 'now' && isDriveKey(key)) hypervisor.plugDisk(guest, key);
    if (verdict === 'impossible') errors[key] = 'hotplug problem - unable to change media type';
  }
  if (keys.some(isDriveKey)) await hypervisor.changeMedia(guest);
  if (keys.some(isCardKey)) await hypervisor.changeCards(guest);
  if (Object.keys(errors).length > 0) throw badParameters(errors);
}
