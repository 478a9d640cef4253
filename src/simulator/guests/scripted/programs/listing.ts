import { posix } from 'node:path';
import type { Files } from '../files';
import { type Flags, parseFlags } from '../shell/flags';
import { joinLines, notSimulated, type Program, ProgramError } from '../shell/process';

function longLine(files: Files, path: string, name: string): string {
  const node = files.stat(path);
  if (!node) return `l????????? ? ? ? ? ${name}`;
  const rights = [...'rwxrwxrwx'].map((right, bit) => (node.mode & (0o400 >> bit) ? right : '-'));
  const [type, size] = node.kind === 'directory' ? ['d', 4096] : ['-', node.content.length];
  return `${type}${rights.join('')} 1 ${node.owner} ${node.owner} ${String(size).padStart(6)} ${name}`;
}

function entriesOf(files: Files, operand: string, flags: Flags): [path: string, name: string][] {
  if (files.stat(operand)?.kind !== 'directory' || flags.has('directory')) {
    return [[operand, operand]];
  }
  if (!files.may(operand, 'read')) {
    throw new ProgramError(`cannot open directory '${operand}': Permission denied`, 2);
  }
  return files
    .list(operand)
    .map((path): [string, string] => [path, posix.basename(path)])
    .filter(([, name]) => flags.has('all') || flags.has('almost-all') || !name.startsWith('.'));
}

const ls: Program = (args, { files, stdout, stderr }) => {
  const flags = parseFlags(args, ['l', '1', 'a|all', 'A|almost-all', 'd|directory']);
  const operands = flags.operands.length > 0 ? flags.operands : ['.'];
  const missing = operands.filter((operand) => !files.exists(operand));
  for (const name of missing) stderr(`ls: cannot access '${name}': No such file or directory\n`);
  const lines = operands
    .filter((operand) => files.exists(operand))
    .flatMap((operand) => entriesOf(files, operand, flags))
    .map(([path, name]) => (flags.has('l') ? longLine(files, path, name) : name));
  stdout(joinLines(lines));
  return missing.length > 0 ? 2 : 0;
};

const stat: Program = (args, { files, stdout }) => {
  const flags = parseFlags(args, ['c|format=']);
  const format = flags.value('format');
  if (format === undefined || /%[^saUn]/.test(format)) throw notSimulated('this format');
  for (const name of flags.operands) {
    const node = files.stat(name);
    if (!node) throw new ProgramError(`cannot statx '${name}': No such file or directory`);
    const fields: Record<string, string> = {
      '%s': String(node.content.length),
      '%a': node.mode.toString(8),
      '%U': node.owner,
      '%n': name,
    };
    stdout(`${format.replace(/%./g, (field) => fields[field] ?? field)}\n`);
  }
};

export const listingPrograms: Record<string, Program> = { ls, stat };
