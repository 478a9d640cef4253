import { SlipwayError } from '../support/errors';
import type { ProxmoxClient } from './client';
import { getConfig, getRunningConfig, type GuestConfig, type GuestRef } from './guestState';
import type { TaskOptions } from './tasks';
import { updateConfig } from './updateConfig';

const PORTS = ['serial0', 'serial1', 'serial2', 'serial3'];

export class NoSerialPortError extends SlipwayError {
  constructor(
    vmid: number,
    /** A port was added, and takes effect at the next start. */
    readonly isPending: boolean,
  ) {
    super(`VM ${vmid} has no serial port${isPending ? ' yet' : ''}.`, {
      hint: isPending
        ? 'A serial port was added, and takes effect after a reboot. Reboot the VM from Proxmox or Slipway, not from inside the guest.'
        : `Add a serial port under Hardware in Proxmox, or with "qm set ${vmid} --serial0 socket". Then reboot the VM from Proxmox.`,
    });
  }
}

function socketPortIn(config: GuestConfig): string | undefined {
  return PORTS.find((port) => config[port] === 'socket');
}

/** The first port of a VM that a console can attach to, such as `serial0`. */
export async function findSerialPort(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<string> {
  const port = socketPortIn(await getRunningConfig(client, guest, signal));
  if (port) return port;
  const pending = socketPortIn(await getConfig(client, guest, signal));
  throw new NoSerialPortError(guest.vmid, pending !== undefined);
}

/** A running VM gets the port only when Proxmox next starts or reboots it. */
export async function addSerialPort(
  client: ProxmoxClient,
  guest: GuestRef,
  options: TaskOptions = {},
): Promise<{ port: string; needsReboot: boolean }> {
  const config = await getConfig(client, guest, options.signal);
  const port = socketPortIn(config) ?? PORTS.find((candidate) => !config[candidate]);
  if (!port) {
    throw new SlipwayError(
      `All serial ports of VM ${guest.vmid} are connected to devices on its host.`,
      {
        hint: 'Remove a serial port under Hardware in Proxmox.',
      },
    );
  }
  if (!config[port]) {
    await updateConfig(client, guest, { [port]: 'socket', digest: config.digest }, options);
  }
  const running = await getRunningConfig(client, guest, options.signal);
  return { port, needsReboot: running[port] !== 'socket' };
}
