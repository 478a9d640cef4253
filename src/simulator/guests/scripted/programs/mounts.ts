import { randomUUID } from 'node:crypto';
import { findDisk, isMounted, mountAll, mountDisk, noteMount, readMountTable } from '../disks';
import { propertiesOf } from '../documents';
import { shareRootMount, showHostModules, showModule } from '../kernel';
import { isUnconfined } from '../nodes/inContainer';
import { type Flags, parseFlags, twoOperands } from '../shell/flags';
import {
  joinLines,
  linesOf,
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  requireRoot,
} from '../shell/process';

function mountOverlay(flags: Flags, { system, files }: Process): void {
  const [source, target] = twoOperands(flags);
  if (system.guest.isContainer) showHostModules(system);
  else showModule(files, 'overlay');
  if (!files.exists('/sys/module/overlay')) {
    throw new ProgramError(`${target}: unknown filesystem type 'overlay'.`, 32);
  }
  const { lowerdir, upperdir, workdir } = propertiesOf(flags.value('options'));
  const folders = [lowerdir, upperdir, workdir];
  if (!folders.every((folder) => folder && files.stat(folder)?.kind === 'directory')) {
    throw new ProgramError(`${target}: special device overlay does not exist.`, 32);
  }
  noteMount(files, source, target, 'overlay');
}

const mount: Program = (args, process) => {
  const { system, files, stdout } = process;
  if (args.length === 0) return stdout(files.read('/proc/mounts'));
  const flags = parseFlags(args, ['a|all', 't|types=', 'o|options=', 'make-rshared']);
  const [first = '', second] = flags.operands;
  requireRoot(process, `${first}: must be superuser to use mount.`, 32);
  if (system.guest.isContainer && !isUnconfined(system)) {
    throw new ProgramError(`${second ?? first}: permission denied.`, 32);
  }
  if (flags.has('make-rshared')) {
    if (first !== '/') throw notSimulated(`sharing '${first}'`);
    return shareRootMount(files);
  }
  if (flags.has('all')) return mountAll(system);
  if (flags.value('types') === 'overlay') return mountOverlay(flags, process);
  if (second) return mountDisk(system, first, second, flags.value('types'));
  const entry = readMountTable(files, '/etc/fstab').find(({ target }) => target === first);
  if (!entry) throw new ProgramError(`${first}: can't find in /etc/fstab.`);
  mountDisk(system, entry.source, entry.target, entry.type);
};

const umount: Program = (args, process) => {
  const { files } = process;
  const [folder = ''] = parseFlags(args).operands;
  requireRoot(process, `${folder}: must be superuser to unmount.`, 32);
  if (!isMounted(files, folder)) throw new ProgramError(`${folder}: not mounted.`, 32);
  const kept = linesOf(files.read('/proc/mounts')).filter((line) => line.split(' ')[1] !== folder);
  files.write('/proc/mounts', joinLines(kept));
};

/** Exits with 2 if the disk is missing or has no file system. */
const blkid: Program = (args, { system, stdout }) => {
  const flags = parseFlags(args, ['p|probe', 's|match-tag=', 'o|output=']);
  const [name = ''] = flags.operands;
  const fileSystem = system.guest.fileSystems.get(findDisk(system, name)?.volume ?? '');
  if (!fileSystem) return 2;
  const wanted = flags.values('match-tag');
  const tags = Object.entries<string>({ ...fileSystem }).filter(
    ([tag]) => wanted.length === 0 || wanted.includes(tag),
  );
  if (flags.value('output') === 'value') return stdout(joinLines(tags.map(([, value]) => value)));
  stdout(`${name}: ${tags.map(([tag, value]) => `${tag}="${value}"`).join(' ')}\n`);
};

/** Without a terminal to prompt on, mkfs overwrites any existing file system. */
const mkfsExt4: Program = (args, process) => {
  const { system, files } = process;
  const flags = parseFlags(args, ['q', 'F', 'L=', 'm=']);
  const [name = ''] = flags.operands;
  const disk = findDisk(system, name);
  if (!disk) throw new ProgramError(`The file ${name} does not exist and no size was specified.`);
  requireRoot(process, 'Permission denied while trying to determine filesystem size');
  if (readMountTable(files, '/proc/mounts').some(({ source }) => source === disk.device)) {
    throw new ProgramError(`${name} is mounted; will not make a filesystem here!`);
  }
  const label = flags.value('L')?.slice(0, 16);
  const fileSystem = { ...(label && { LABEL: label }), UUID: randomUUID(), TYPE: 'ext4' };
  system.guest.fileSystems.set(disk.volume, fileSystem);
};

export const mountPrograms: Record<string, Program> = {
  blkid,
  mount,
  umount,
  'mkfs.ext4': mkfsExt4,
  mountpoint(args, { files, stdout }) {
    const flags = parseFlags(args, ['q|quiet']);
    const [folder = ''] = flags.operands;
    const isOne = isMounted(files, folder);
    if (!flags.has('quiet')) stdout(`${folder} is ${isOne ? '' : 'not '}a mountpoint\n`);
    return isOne ? 0 : 32;
  },
};
