import { posix } from 'node:path';
import type { Files } from '../files';
import { parseFlags, twoOperands } from '../shell/flags';
import { notSimulated, type Program, ProgramError, readOperand } from '../shell/process';
import { homeOf } from '../users';

function parseMode(mode: string): number {
  if (!/^[0-7]{3,4}$/.test(mode)) throw notSimulated(`the mode '${mode}'`);
  return parseInt(mode, 8);
}

function destination(files: Files, source: string, target: string): string {
  const isFolder = files.stat(target)?.kind === 'directory';
  return isFolder ? posix.join(target, posix.basename(source)) : target;
}

function move(files: Files, source: string, target: string): void {
  if (files.stat(source)?.kind !== 'directory') return files.moveFile(source, target);
  files.makeFolder(target);
  for (const path of files.list(source))
    move(files, path, posix.join(target, posix.basename(path)));
  files.remove(source);
}

const install: Program = async (args, process) => {
  const { files } = process;
  const flags = parseFlags(args, ['D', 'm|mode=']);
  const [source, target] = twoOperands(flags);
  const mode = parseMode(flags.value('mode') ?? '755');
  const content = await readOperand(process, source);
  const file = destination(files, source, target);
  if (flags.has('D')) files.makeFolders(posix.dirname(file));
  files.remove(file);
  files.write(file, content);
  files.setAttributes(file, { mode });
};

const rm: Program = (args, { files }) => {
  const flags = parseFlags(args, ['f|force', 'r|recursive']);
  for (const name of flags.operands) {
    if (files.stat(name)?.kind === 'directory' && !flags.has('recursive')) {
      throw new ProgramError(`cannot remove '${name}': Is a directory`);
    }
    if (!files.remove(name) && !flags.has('force')) {
      throw new ProgramError(`cannot remove '${name}': No such file or directory`);
    }
  }
};

const test: Program = (args, { files }) => {
  const checks: Record<string, ((operand: string) => boolean) | undefined> = {
    '-e': (name) => files.exists(name),
    '-f': (name) => files.stat(name)?.kind === 'file',
    '-d': (name) => files.stat(name)?.kind === 'directory',
    '-L': (name) => files.isLink(name),
    '-s': (name) => (files.stat(name)?.content.length ?? 0) > 0,
    '-r': (name) => files.may(name, 'read'),
    '-x': (name) => files.may(name, 'execute'),
    '-n': (text) => text !== '',
    '-z': (text) => text === '',
  };
  function holds(words: string[]): boolean {
    const [first = '', second = '', third] = words;
    if (words.length === 3 && ['=', '!='].includes(second)) {
      return (first === third) === (second === '=');
    }
    if (first === '!') return !holds(words.slice(1));
    const check = words.length === 2 ? checks[first] : undefined;
    if (!check) throw notSimulated(`the test '${words.join(' ')}'`);
    return check(second);
  }
  return holds(args) ? 0 : 1;
};

export const filePrograms: Record<string, Program> = {
  install,
  rm,
  test,
  '['(args, process) {
    if (args.at(-1) !== ']') throw new ProgramError('missing ]', 2);
    return test(args.slice(0, -1), process);
  },
  chmod(args, { files }) {
    const [mode, name] = twoOperands(parseFlags(args));
    files.setAttributes(name, { mode: parseMode(mode) });
  },
  chown(args, { files }) {
    const [ownerAndGroup, name] = twoOperands(parseFlags(args));
    const [owner = ''] = ownerAndGroup.split(':');
    if (!homeOf(files, owner)) throw new ProgramError(`invalid user: '${ownerAndGroup}'`);
    files.setAttributes(name, { owner });
  },
  cp(args, { files }) {
    const [source, target] = twoOperands(parseFlags(args));
    files.write(destination(files, source, target), files.read(source));
  },
  ln(args, { files }) {
    const flags = parseFlags(args, ['s|symbolic', 'f|force']);
    const [target, name] = twoOperands(flags);
    if (!flags.has('symbolic')) throw notSimulated('a hard link');
    if (flags.has('force')) files.remove(name);
    files.link(target, name);
  },
  mkdir(args, { files }) {
    const flags = parseFlags(args, ['p|parents']);
    for (const name of flags.operands) {
      if (flags.has('parents')) files.makeFolders(name);
      else files.makeFolder(name);
    }
  },
  mv(args, { files }) {
    const [source, target] = twoOperands(parseFlags(args, ['f|force']));
    move(files, source, destination(files, source, target));
  },
  touch(args, { files }) {
    for (const name of parseFlags(args).operands) files.append(name, '');
  },
};
