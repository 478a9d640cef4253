/** Names and summaries of guests and hosts, for rows, lists and messages. */
import type { Guest, Host } from '../../proxmox/cluster';
import { formatBytes, formatDuration, plural } from '../../support/format';
import { SECOND } from '../../support/wait';

const HOUR_SECONDS = 3600;

export function typeOf({ type }: Guest): string {
  return type === 'lxc' ? 'LXC' : 'VM';
}

export function statusOf({ template, status }: Guest): string {
  return template ? 'template' : status;
}

/** For a powered-on VM, the resource list has QEMU's run state, such as `paused` or `io-error`. */
export function isOn({ status }: Guest): boolean {
  return status !== 'stopped' && status !== 'unknown';
}

export function isPaused(guest: Guest): boolean {
  return isOn(guest) && guest.status !== 'running';
}

/** The state that menus in package.json match: running, paused, stopped, unknown or template. */
export function menuStateOf(guest: Guest): string {
  return isPaused(guest) ? 'paused' : statusOf(guest);
}

/** Proxmox gives no name for a guest that is new, or whose host is offline. */
export function nameOf({ name }: Guest): string {
  return name ?? '(no name)';
}

/** "nas (101)". */
export function titleOf(guest: Guest): string {
  return guest.name ? `${guest.name} (${guest.vmid})` : `${typeOf(guest)} ${guest.vmid}`;
}

export function percent(part: number, whole = 1): string {
  return `${Math.round((100 * part) / (whole || 1))}%`;
}

export function loadOf({ cpuLoad, usedMemoryBytes, memoryBytes }: Guest | Host): string {
  return `CPU ${percent(cpuLoad)} · RAM ${percent(usedMemoryBytes, memoryBytes)}`;
}

function uptimeOf(seconds: number): string {
  const hours = Math.floor(seconds / HOUR_SECONDS);
  if (hours === 0) return formatDuration(seconds * SECOND);
  return hours < 48 ? plural(hours, 'hour') : plural(Math.floor(hours / 24), 'day');
}

/** A tooltip's lines about a machine that is up. */
export function figuresOf(machine: Guest | Host): string[] {
  const { cpus, cpuLoad, usedMemoryBytes, memoryBytes, uptimeSeconds } = machine;
  return [
    `CPU: ${percent(cpuLoad)} of ${cpus}`,
    `Memory: ${formatBytes(usedMemoryBytes)} of ${formatBytes(memoryBytes)}`,
    `Up for ${uptimeOf(uptimeSeconds)}`,
  ];
}
