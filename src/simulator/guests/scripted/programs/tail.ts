import { type Flags, parseFlags } from '../shell/flags';
import {
  joinLines,
  keepLooking,
  linesOf,
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  readOperand,
  readOperands,
} from '../shell/process';

function parseCount(count: string): number {
  if (!/^\+?\d+$/.test(count)) throw notSimulated(`the number '${count}'`);
  return Number(count);
}

/** The index where the last `count` items start. For `+N`, the index of the Nth item. */
function startOf(length: number, count: string): number {
  return Math.max(0, count.startsWith('+') ? parseCount(count) - 1 : length - parseCount(count));
}

export function lastLines(lines: string[], count: string): string[] {
  return lines.slice(startOf(lines.length, count));
}

function endOf(content: Buffer, flags: Flags): Buffer | string {
  const bytes = flags.value('bytes');
  if (bytes !== undefined) return content.subarray(startOf(content.length, bytes));
  const lines = content.length === 0 ? [] : content.toString().split(/(?<=\n)/);
  return lastLines(lines, flags.value('lines') ?? '10').join('');
}

function follow(name: string, shown: Buffer | undefined, process: Process): Promise<void> {
  const { files, stdout, stderr } = process;
  let position = shown?.length;
  return keepLooking(process, () => {
    if (!files.may(name, 'read')) return;
    const content = files.read(name);
    if (position === undefined) stderr(`tail: '${name}' has appeared;  following new file\n`);
    else if (content.length < position) stderr(`tail: ${name}: file truncated\n`);
    const start = position === undefined || content.length < position ? 0 : position;
    if (content.length > start) stdout(content.subarray(start));
    position = content.length;
  });
}

export const tail: Program = async (args, process) => {
  const flags = parseFlags(args, ['n|lines=', 'c|bytes=', 'f|follow', 'F']);
  const [name = '-', ...more] = flags.operands;
  if (more.length > 0) throw notSimulated('a second file');

  let content: Buffer | undefined;
  try {
    content = await readOperand(process, name);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    const message = `cannot open '${name}' for reading: ${error.message.split(': ').at(-1)}`;
    if (!flags.has('F')) throw new ProgramError(message);
    process.stderr(`tail: ${message}\n`);
  }
  if (content) process.stdout(endOf(content, flags));
  if (name !== '-' && (flags.has('F') || flags.has('follow'))) await follow(name, content, process);
};

export const head: Program = async (args, process) => {
  const flags = parseFlags(args, ['n|lines=', 'c|bytes=']);
  const content = await readOperands(process, flags.operands);
  const bytes = flags.value('bytes');
  if (bytes !== undefined) return process.stdout(content.subarray(0, parseCount(bytes)));
  process.stdout(joinLines(linesOf(content).slice(0, parseCount(flags.value('lines') ?? '10'))));
};
