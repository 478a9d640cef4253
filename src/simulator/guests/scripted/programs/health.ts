/** The commands that diagnose an unhealthy machine. */
import { parseSize } from '../../../model/values';
import { parseFlags } from '../shell/flags';
import { joinLines, notSimulated, type Program, ProgramError, requireRoot } from '../shell/process';

const systemKiB = 1.5 * 1024 * 1024;

/** Every folder is on the system disk, and the operating system uses a fixed amount of it. */
const df: Program = (args, { system, files, stdout }) => {
  const flags = parseFlags(args, ['P|portability']);
  if (!flags.has('portability')) throw notSimulated('a format other than -P');
  const { scsi0, rootfs } = system.guest.hardware.config;
  const size = /size=(\w+)/.exec(scsi0 ?? rootfs ?? '')?.[1] ?? '8G';
  const total = (parseSize(size) ?? 0) / 1024;
  const used = Math.min(total, systemKiB);
  const rows = (flags.operands.length > 0 ? flags.operands : ['/']).map((path) => {
    if (!files.exists(path)) throw new ProgramError(`${path}: No such file or directory`);
    return `/dev/sda1 ${total} ${used} ${total - used} ${Math.ceil((100 * used) / total)}% /`;
  });
  stdout(joinLines(['Filesystem 1024-blocks Used Available Capacity Mounted on', ...rows]));
};

const dmesg: Program = (args, process) => {
  parseFlags(args, ['l|level=']);
  requireRoot(process, 'read kernel buffer failed: Operation not permitted');
  process.stdout(joinLines(process.system.kernelLog.map(({ message }) => message)));
};

export const healthPrograms: Record<string, Program> = { df, dmesg };
