/** The basic commands that a person runs after logging in to a machine. */
import { setTimeout } from 'node:timers/promises';
import { reboot } from '../power';
import { parseFlags } from '../shell/flags';
import {
  joinLines,
  linesOf,
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  requireRoot,
  withoutArguments,
  withSubcommands,
} from '../shell/process';

function printing(answer: (process: Process) => string | number): Program {
  return withoutArguments((_args, process) => process.stdout(`${answer(process)}\n`));
}

/** Returns immediately, while the machine shuts down in the background. */
export const rebootSoon = withoutArguments((_args, process) => {
  requireRoot(process, 'Call to Reboot failed: Access denied');
  void reboot(process.system);
});

const uname: Program = (args, { system, stdout }) => {
  const flags = parseFlags(args, ['a', 's', 'n', 'r', 'm']);
  const { architecture, kernelRelease } = system.guest;
  const machine = architecture === 'arm64' ? 'aarch64' : 'x86_64';
  const facts = Object.entries({ s: 'Linux', n: system.hostname, r: kernelRelease, m: machine });
  const asked = facts.filter(([flag]) => flags.has('a') || flags.has(flag));
  stdout(`${asked.map(([, fact]) => fact).join(' ') || 'Linux'}\n`);
};

const id: Program = (args, { files, stdout }) => {
  const flags = parseFlags(args, ['u|user']);
  const [user = files.user] = flags.operands;
  const account = linesOf(files.read('/etc/passwd')).find((line) => line.startsWith(`${user}:`));
  if (!account) throw new ProgramError(`'${user}': no such user`);
  const number = account.split(':')[2];
  stdout(flags.has('user') ? `${number}\n` : `uid=${number}(${user}) gid=${number}(${user})\n`);
};

const free: Program = (args, { system, stdout }) => {
  const isInMiB = parseFlags(args, ['m|mebi']).has('mebi');
  const total = system.guest.memoryMiB * (isInMiB ? 1 : 1024);
  const used = Math.round(total / 8);
  const rows = [
    ['', 'total', 'used', 'free'],
    ['Mem:', total, used, total - used],
    ['Swap:', 0, 0, 0],
  ].map(([title, ...cells]) =>
    [String(title).padEnd(8), ...cells.map((cell) => String(cell).padStart(12))].join(''),
  );
  stdout(joinLines(rows));
};

const stty = withSubcommands({
  size(_args, { terminal, stdout }) {
    if (!terminal) throw new ProgramError("'standard input': Inappropriate ioctl for device");
    stdout(`${terminal.size.rows} ${terminal.size.columns}\n`);
  },
});

export const everydayPrograms: Record<string, Program> = {
  free,
  id,
  stty,
  uname,
  reboot: rebootSoon,
  clear: withoutArguments((_args, { stdout }) => stdout('\x1b[H\x1b[2J')),
  date: printing(() => new Date().toUTCString()),
  nproc: printing(({ system }) => system.guest.cpus),
  pwd: printing(({ files }) => files.workingFolder),
  whoami: printing(({ files }) => files.user),
  uptime: printing(({ system }) => {
    const time = new Date().toISOString().slice(11, 19);
    const minutes = Math.floor(system.uptimeSeconds / 60);
    return ` ${time} up ${minutes} min,  1 user,  load average: 0.08, 0.03, 0.01`;
  }),
  hostname(args, { system, stdout }) {
    const flags = parseFlags(args, ['I|all-ip-addresses']);
    if (flags.operands.length > 0) throw notSimulated('setting the name');
    stdout(`${flags.has('all-ip-addresses') ? system.addresses.join(' ') : system.hostname}\n`);
  },
  async sleep([seconds = '', ...more], { system }) {
    if (!/^\d+(\.\d+)?$/.test(seconds) || more.length > 0) throw notSimulated('this interval');
    const milliseconds = Number(seconds) * 1000 * system.world.clock.timeScale;
    await setTimeout(milliseconds, undefined, { ref: false });
  },
};
