import {
  containerConsole,
  containerShell,
  requireRunningContainer,
} from '../consoles/guestTerminals';
import { serialTerminal, type TerminalRequest } from '../consoles/guestTerminals';
import { Pty } from '../consoles/pty';
import { filePrograms } from '../guests/scripted/programs/files';
import { programs as guestPrograms } from '../guests/scripted/programs/table';
import { execute } from '../guests/scripted/shell/execute';
import { parseFlags } from '../guests/scripted/shell/flags';
import {
  ProgramError,
  readOperands,
  UnsignedError,
  withSubcommands,
} from '../guests/scripted/shell/process';
import type { Process, Program } from '../guests/scripted/shell/process';
import { messageOf } from '../model/apiError';
import type { Datacenter } from '../model/datacenter';
import { isRunning, requireUnlocked, type Guest, type GuestKind } from '../model/guest';
import type { Hypervisor } from '../model/hypervisor';
import { applyPendingKey } from '../model/pending';
import { hashOf } from '../model/values';
import { modprobeInto } from './kernel';
import { movingVolumes, pvesmOf } from './volumeFiles';

export interface HostParts {
  datacenter: Datacenter;
  hypervisor: Hypervisor;
}

type GuestCommand = (guest: Guest, args: string[], process: Process) => Promise<number | void>;

const sameAsInGuests = `[ bash cat chmod chown clear cp date echo false grep head hostname id install
  ln ls mkdir mv pwd rm sed sh sha256sum stty sysctl tail tee test touch true uname wc whoami`;

const sha1sum: Program = async (args, process) => {
  const { operands } = parseFlags(args);
  for (const name of operands.length > 0 ? operands : ['-']) {
    process.stdout(`${hashOf('sha1', await readOperands(process, [name]))}  ${name}\n`);
  }
};

/** `flock` takes the same locks as the API, with the same timeout. */
function flockOf({ locks }: Datacenter): Program {
  return async (args, process) => {
    const [file = '', ...command] = args[0] === '-w' ? args.slice(2) : args;
    if (!file.startsWith('/') || command.length === 0) throw new ProgramError('bad usage', 64);
    process.files.append(file, '');
    const release = await locks.acquireFile(file).catch(() => undefined);
    return release ? execute(command, process).finally(release) : 1;
  };
}

/** Proxmox's tools accept `-name value` as well as `--name value`. */
function optionsOf(args: string[], known: string[]): (name: string) => string | undefined {
  const spelt = args.map((arg) => arg.replace(/^-(?=[a-z]{2,}(=|$))/, '--'));
  return parseFlags(spelt, known).value;
}

function requestOf(guest: Guest, { terminal }: Process, escapeKey?: string): TerminalRequest {
  if (!(terminal instanceof Pty)) throw new Error('tcgetattr: Inappropriate ioctl for device');
  const escape = escapeKey?.startsWith('^') ? escapeKey.charCodeAt(1) & 0x1f : Number(escapeKey);
  return { guest, terminal, escape: escape > 0 ? escape : undefined };
}

function guestTools({ datacenter, hypervisor }: HostParts, host: string): Record<string, Program> {
  const on =
    (kind: GuestKind, command: GuestCommand): Program =>
    async ([vmid, ...args], process) => {
      try {
        return await command(datacenter.guest(host, kind, Number(vmid)), args, process);
      } catch (error) {
        throw new UnsignedError(messageOf(error), 255);
      }
    };
  const exec: GuestCommand = async (guest, args, process) => {
    requireRunningContainer(guest);
    if (args[0] !== '--') optionsOf(args, []);
    const command = args[0] === '--' ? args.slice(1) : args;
    if (command.length === 0) throw new Error('missing command');
    const input = process.terminal ? undefined : await process.stdin();
    const { exitCode, stdout, stderr } = await hypervisor.execInContainer(guest, command, input);
    process.stdout(stdout);
    process.stderr(stderr);
    return exitCode;
  };
  const terminal: GuestCommand = (guest, args, process) => {
    const option = optionsOf(args, ['escape=', 'iface=']);
    const request = requestOf(guest, process, option('escape') ?? '^O');
    return serialTerminal(hypervisor, request, option('iface'));
  };
  const console: GuestCommand = (guest, args, process) => {
    optionsOf(args, ['escape=']);
    return containerConsole(hypervisor, requestOf(guest, process));
  };
  const enter: GuestCommand = (guest, _, process) =>
    containerShell(hypervisor, requestOf(guest, process));
  const set: GuestCommand = async (guest, args) => {
    const option = optionsOf(args, ['args=', 'delete=']);
    if ((option('delete') ?? 'args') !== 'args') throw new Error('only args is simulated');
    requireUnlocked(guest);
    guest.pending.args = option('args') ?? null;
    if (!isRunning(guest)) applyPendingKey(datacenter, guest, 'args');
  };
  return {
    pvesm: pvesmOf(datacenter),
    mv: movingVolumes(datacenter, host, filePrograms.mv as Program),
    qm: withSubcommands({ terminal: on('qemu', terminal), set: on('qemu', set) }),
    pct: withSubcommands({
      exec: on('lxc', exec),
      console: on('lxc', console),
      enter: on('lxc', enter),
    }),
  };
}

/** Every program that a host has. */
export function hostPrograms(parts: HostParts, host: string): Map<string, Program> {
  const shared = sameAsInGuests.split(/\s+/);
  const own = {
    ...guestTools(parts, host),
    flock: flockOf(parts.datacenter),
    modprobe: modprobeInto(parts.datacenter.host(host).modules),
    sha1sum,
  };
  return new Map([
    ...[...guestPrograms].filter(([name]) => shared.includes(name)),
    ...Object.entries(own),
  ]);
}
