// The commands that connect a terminal to a guest. Both termproxy and a host's shell run them.
import { isRunning, nameOf, type Guest } from '../model/guest';
import type { Hypervisor } from '../model/hypervisor';
import type { Pty } from './pty';

const serialPorts = ['serial0', 'serial1', 'serial2', 'serial3'];

export interface TerminalRequest {
  guest: Guest;
  terminal: Pty;
  /** The byte that ends the session. If absent, there is no escape byte. */
  escape?: number;
}

function serialPortOf({ config }: Guest, asked: string | undefined): string {
  const port = asked ?? serialPorts.find((key) => config[key] === 'socket');
  if (!port) throw new Error('unable to find a serial interface');
  if (!config[port]) throw new Error(`serial interface '${port}' is not configured`);
  if (config[port] !== 'socket') throw new Error(`wrong serial type on interface '${port}'`);
  return port;
}

/** `qm terminal` */
export async function serialTerminal(
  hypervisor: Hypervisor,
  { guest, terminal, escape }: TerminalRequest,
  askedPort: string | undefined,
): Promise<void> {
  const port = serialPortOf(guest, askedPort);
  if (!isRunning(guest)) throw new Error(`VM ${guest.vmid} not running`);
  const hint = escape ? ` (press Ctrl+${String.fromCharCode(escape + 0x40)} to exit)` : '';
  terminal.write(`starting serial terminal on interface ${port}${hint}\n`);
  await terminal.attach((hungUp) => hypervisor.openConsole(guest, hungUp), escape);
}

export function requireRunningContainer(guest: Guest): void {
  if (!isRunning(guest)) throw new Error(`container '${guest.vmid}' not running!`);
}

/** `pct enter`: a root shell without a login. */
export async function containerShell(
  hypervisor: Hypervisor,
  { guest, terminal }: TerminalRequest,
): Promise<void> {
  requireRunningContainer(guest);
  for (;;) {
    const line = await terminal.readLine(`root@${nameOf(guest)}:~# `);
    if (line === undefined || line.trim() === 'exit') return;
    const { stdout, stderr } = await hypervisor.execInContainer(guest, ['sh', '-c', line]);
    terminal.write(Buffer.concat([stdout, stderr]));
  }
}

/** `pct console` */
export async function containerConsole(
  hypervisor: Hypervisor,
  request: TerminalRequest,
): Promise<void> {
  const { guest, terminal, escape } = request;
  if (!isRunning(guest)) throw new Error(`lxc-console: ${guest.vmid} is not running`);
  if (guest.config.cmode === 'shell') return containerShell(hypervisor, request);
  await terminal.attach((hungUp) => hypervisor.openConsole(guest, hungUp), escape);
}
