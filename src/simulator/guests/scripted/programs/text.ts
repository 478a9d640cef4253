import { createHash } from 'node:crypto';
import { parseFlags } from '../shell/flags';
import {
  joinLines,
  linesOf,
  notSimulated,
  type Program,
  ProgramError,
  readOperands,
} from '../shell/process';

/** Translates a POSIX basic regular expression that has no groups or classes. */
function basicPattern(pattern: string): string {
  if (/\\[^.*/$^[\]\\]|\[:/.test(pattern)) throw notSimulated(`the pattern '${pattern}'`);
  return pattern.replace(/[+?(){}|]/g, '\\$&');
}

function compile(source: string, flags = ''): RegExp {
  try {
    return new RegExp(source, flags);
  } catch {
    throw new ProgramError('Invalid regular expression', 2);
  }
}

/** `grep -sHZ -m 1`: each file's first match and the lines before it, prefixed by the file name. */
const firstMatches: Program = (args, { files, stdout }) => {
  const flags = parseFlags(args, ['m=', 'B=']);
  if (flags.value('m') !== '1') throw notSimulated('-sHZ without -m 1');
  const [text = '', ...names] = flags.operands;
  const pattern = compile(basicPattern(text));
  const found = names.flatMap((name) => {
    const lines = linesOf(files.readOptional(name) ?? '');
    const at = lines.findIndex((line) => pattern.test(line));
    const start = Math.max(0, at - Number(flags.value('B') ?? 0));
    return lines.slice(start, at + 1).map((line) => `${name}\0${line}`);
  });
  stdout(joinLines(found));
  if (!names.every((name) => files.exists(name))) return 2;
  return found.length > 0 ? 0 : 1;
};

const grep: Program = async (args, process) => {
  if (args[0] === '-sHZ') return firstMatches(args.slice(1), process);
  const flags = parseFlags(args, ['q|quiet', 'w|word-regexp', 'v|invert-match', 'F|fixed-strings']);
  const [text, ...names] = flags.operands;
  if (text === undefined) throw new ProgramError('missing pattern', 2);
  const source = flags.has('fixed-strings') ? text.replace(/\W/g, '\\$&') : basicPattern(text);
  const pattern = compile(flags.has('word-regexp') ? `(?<!\\w)${source}(?!\\w)` : source);
  const found = linesOf(await readOperands(process, names)).filter(
    (line) => pattern.test(line) !== flags.has('invert-match'),
  );
  if (!flags.has('quiet')) process.stdout(joinLines(found));
  return found.length > 0 ? 0 : 1;
};

function substitution(script: string, isExtended: boolean): (text: string) => string {
  const [command, source, replacement, modifier, ...more] = script.split(script.charAt(1));
  const isSubstitution = command === 's' && /^g?$/.test(modifier ?? '-') && more.length === 0;
  if (!isSubstitution || !source || replacement === undefined || /\\[^n1-9]/.test(replacement)) {
    throw notSimulated(`the script '${script}'`);
  }
  const pattern = compile(isExtended ? source : basicPattern(source), modifier);
  const template = replacement.replace(/\$|&|\\./g, (token) => {
    if (token === '\\n') return '\n';
    return `$${token.at(-1)}`;
  });
  return (text) => text.replace(pattern, template);
}

/** Supports only `s` commands, one per line. */
const sed: Program = async (args, process) => {
  const flags = parseFlags(args, ['i|in-place', 'E|regexp-extended', 'z|null-data']);
  const [script = '', ...names] = flags.operands;
  const commands = script
    .split('\n')
    .map((line) => substitution(line, flags.has('regexp-extended')));
  const editOne = (text: string): string => commands.reduce((edited, run) => run(edited), text);
  const edit = (text: Buffer): string =>
    flags.has('null-data') ? editOne(text.toString()) : joinLines(linesOf(text).map(editOne));
  if (!flags.has('in-place')) return process.stdout(edit(await readOperands(process, names)));
  for (const name of names) process.files.write(name, edit(process.files.read(name)));
};

const sha256sum: Program = async (args, process) => {
  const { files, stdout } = process;
  const flags = parseFlags(args, ['c|check', 'ignore-missing']);
  const sumOf = (name: string): string =>
    createHash('sha256').update(files.read(name)).digest('hex');
  if (!flags.has('check')) {
    return stdout(joinLines(flags.operands.map((name) => `${sumOf(name)}  ${name}`)));
  }

  const listed = linesOf(await readOperands(process, flags.operands))
    .map((line) => /^([\da-f]{64}) [ *](.+)$/.exec(line) ?? [])
    .flatMap(([, sum, name]) => (name ? [{ sum, name }] : []))
    .filter(({ name }) => files.exists(name) || !flags.has('ignore-missing'));
  if (listed.length === 0) throw new ProgramError('no file was verified');
  const wrong = listed.filter(({ sum, name }) => sumOf(name) !== sum);
  for (const file of listed) stdout(`${file.name}: ${wrong.includes(file) ? 'FAILED' : 'OK'}\n`);
  if (wrong.length > 0) {
    throw new ProgramError(`WARNING: ${wrong.length} computed checksum did NOT match`);
  }
};

export const textPrograms: Record<string, Program> = {
  grep,
  sed,
  sha256sum,
  async cat(args, process) {
    process.stdout(await readOperands(process, parseFlags(args).operands));
  },
  echo(args, { stdout }) {
    stdout(args[0] === '-n' ? args.slice(1).join(' ') : `${args.join(' ')}\n`);
  },
  async wc(args, process) {
    const flags = parseFlags(args, ['c|bytes', 'l|lines']);
    if (flags.has('bytes') === flags.has('lines')) throw notSimulated('more than one count');
    const input = await readOperands(process, flags.operands);
    const count = flags.has('bytes') ? input.length : input.toString().split('\n').length - 1;
    process.stdout(`${[count, ...flags.operands].join(' ')}\n`);
  },
  async tee(args, { files, stdin, stdout }) {
    const flags = parseFlags(args, ['a|append']);
    for (const name of flags.operands) if (!flags.has('append')) files.write(name, '');
    let copied = 0;
    function copy(data: string | Buffer): void {
      for (const name of flags.operands) files.append(name, data);
      stdout(data);
      copied += Buffer.byteLength(data);
    }
    const input = await stdin(copy);
    copy(input.subarray(copied));
  },
  printf([format = '', ...values], { stdout }) {
    if (!/^%s(\\n)?$/.test(format)) throw notSimulated(`the format '${format}'`);
    const ending = format === '%s' ? '' : '\n';
    stdout(values.join(ending) + ending);
  },
  async tr(args, { stdin, stdout }) {
    const flags = parseFlags(args, ['d|delete']);
    const [character = '', ...more] = flags.operands;
    if (!flags.has('delete') || character.length !== 1 || more.length > 0) {
      throw notSimulated('anything but deleting one character');
    }
    stdout((await stdin()).toString().replaceAll(character, ''));
  },
};
