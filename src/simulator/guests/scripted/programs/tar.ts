import { posix } from 'node:path';
import { Header } from 'tar';
import type { Files } from '../files';
import { parseFlags } from '../shell/flags';
import { notSimulated, type Program, ProgramError } from '../shell/process';

const blockBytes = 512;

function blocksOf(files: Files, path: string, excluded: string[]): Buffer[] {
  if (excluded.includes(path)) return [];
  const node = files.stat(path);
  if (!node) throw new ProgramError(`${path}: Cannot stat: No such file or directory`, 2);
  const isFolder = node.kind === 'directory';
  const content = isFolder ? Buffer.alloc(0) : files.read(path);
  const header = Buffer.alloc(blockBytes);
  const type = isFolder ? 'Directory' : 'File';
  new Header({ path, type, mode: node.mode, uname: node.owner, size: content.length }).encode(
    header,
  );
  const padding = Buffer.alloc((blockBytes - (content.length % blockBytes)) % blockBytes);
  const children = isFolder ? files.list(path) : [];
  const inside = children.flatMap((child) =>
    blocksOf(files, `${path}/${posix.basename(child)}`, excluded),
  );
  return [header, content, padding, ...inside];
}

/** Supports only creating an archive on standard output. */
export const tar: Program = (args, { files, stdout }) => {
  const flags = parseFlags(args, ['c|create', 'f|file=', 'C|directory=', 'exclude=']);
  if (!flags.has('create') || flags.value('file') !== '-') throw notSimulated('this use');
  const from = files.from(flags.value('directory') ?? '.');
  const blocks = flags.operands.flatMap((path) => blocksOf(from, path, flags.values('exclude')));
  stdout(Buffer.concat([...blocks, Buffer.alloc(2 * blockBytes)]));
};
