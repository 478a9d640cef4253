import { execute } from './execute';
import { parseScript } from './parser';
import { Pipe } from './pipe';
import {
  collectOutput,
  inputOf,
  notSimulated,
  type Output,
  type Process,
  ProgramError,
} from './process';
import type { Command, Pipeline, Redirect, Script, SimpleCommand, Word } from './syntax';

type Streams = Pick<Process, 'stdin' | 'stdout' | 'stderr' | 'interrupt'>;

/** Thrown to end the shell. */
class Exit {
  constructor(readonly status: number) {}
}

export async function runScript(text: string, process: Process, options = ''): Promise<number> {
  const { stdin, stdout, stderr, interrupt } = process;
  const streams = { stdin, stdout, stderr, interrupt };
  const shell = new Shell(process, {}, new Set(options));
  const status = await shell.runToEnd(text, streams);
  if (shell.exitTrap) await shell.runToEnd(shell.exitTrap, streams);
  return status;
}

export class Shell {
  status = 0;
  hasExited = false;
  exitTrap?: string;
  /** Above zero while a condition is being evaluated, where `set -e` ignores failures. */
  private conditionDepth = 0;
  readonly process: Process;

  constructor(
    process: Process,
    private readonly variables: Record<string, string> = {},
    private readonly options = new Set<string>(),
  ) {
    this.process = { ...process, env: { ...process.env } };
  }

  async runToEnd(script: Script | string, streams: Streams): Promise<number> {
    try {
      return await this.run(typeof script === 'string' ? parseScript(script) : script, streams);
    } catch (error) {
      this.hasExited = error instanceof Exit;
      if (error instanceof Exit) return error.status;
      if (!(error instanceof ProgramError)) throw error;
      streams.stderr(`sh: ${error.message}\n`);
      return 2;
    }
  }

  private subshell(): Shell {
    const shell = new Shell(this.process, { ...this.variables }, new Set(this.options));
    shell.status = this.status;
    return shell;
  }

  private async run(script: Script, streams: Streams): Promise<number> {
    for (const list of script) {
      for (const pipeline of list) {
        if (streams.interrupt?.aborted && this.process.terminal) return this.status;
        if (pipeline.after && (pipeline.after === '&&') !== (this.status === 0)) continue;
        const mayFail = pipeline !== list.at(-1) || pipeline.negated;
        if (mayFail) this.conditionDepth++;
        this.status = await this.runPipeline(pipeline, streams);
        const exitsOnError = this.options.has('e') && this.conditionDepth === 0;
        if (mayFail) this.conditionDepth--;
        // A failure inside an `if` has already ended the shell if `set -e` applied to it.
        const isBlock = pipeline.commands.length === 1 && pipeline.commands[0]?.kind === 'if';
        if (this.status !== 0 && exitsOnError && !isBlock) throw new Exit(this.status);
      }
    }
    return script.length === 0 ? 0 : this.status;
  }

  private async runPipeline({ commands, negated }: Pipeline, streams: Streams): Promise<number> {
    const pipes = commands.slice(1).map(() => new Pipe());
    const runs = commands.map(async (command, index) => {
      if (commands.length === 1) return this.runCommand(command, streams);
      const [input, output] = [pipes[index - 1], pipes[index]];
      const own = {
        ...streams,
        stdin: input?.read ?? streams.stdin,
        stdout: output?.write ?? streams.stdout,
      };
      const alone = [[{ negated: false, commands: [command] }]];
      return this.subshell()
        .runToEnd(alone, own)
        .finally(() => output?.end());
    });
    const status = (await Promise.all(runs)).at(-1) ?? 0;
    return negated ? Number(status === 0) : status;
  }

  private async runCommand(command: Command, streams: Streams): Promise<number> {
    if (command.kind === 'simple') return this.runSimple(command, streams);
    this.conditionDepth++;
    const holds = (await this.run(command.condition, streams)) === 0;
    this.conditionDepth--;
    return this.run(holds ? command.whenTrue : command.whenFalse, streams);
  }

  private async runSimple(command: SimpleCommand, inherited: Streams): Promise<number> {
    const argv: string[] = [];
    for (const word of command.words) argv.push(...(await this.expand(word, inherited)));
    const assigned: Record<string, string> = {};
    for (const { name, value } of command.assignments) {
      assigned[name] = await this.expandWhole(value, inherited);
    }

    const streams = { ...inherited };
    try {
      for (const redirect of command.redirects) await this.redirect(redirect, streams);
      if (argv.length === 0) return this.assign(assigned, command);
      if (argv[0] === '.')
        return await this.run(parseScript(this.process.files.readText(argv[1] ?? '')), streams);
      const env = { ...this.process.env, ...assigned };
      return this.runBuiltin(argv) ?? (await execute(argv, { ...this.process, ...streams, env }));
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      inherited.stderr(`sh: ${error.message}\n`);
      return 2;
    }
  }

  /** The status of a bare assignment is that of its last command substitution. */
  private assign(assigned: Record<string, string>, { assignments }: SimpleCommand): number {
    for (const [name, value] of Object.entries(assigned)) {
      (name in this.process.env ? this.process.env : this.variables)[name] = value;
    }
    const parts = assignments.flatMap(({ value }) => value);
    return parts.some(({ kind }) => kind === 'substitution') ? this.status : 0;
  }

  private runBuiltin([name, ...args]: string[]): number | undefined {
    if (name === 'exit' || name === 'logout') throw new Exit(Number(args[0] ?? this.status));
    if (name === 'cd')
      this.process.files = this.process.files.from(args[0] ?? this.lookUp('HOME') ?? '/');
    else if (name === 'set') args.forEach((option) => this.setOption(option));
    else if (name === 'trap' && args[1] === 'EXIT') this.exitTrap = args[0];
    else if (name === 'export') args.forEach((assignment) => this.export(assignment));
    else if (name !== ':') return undefined;
    return 0;
  }

  private setOption(option: string): void {
    if (!/^[-+][eu]+$/.test(option)) throw notSimulated(`set ${option}`);
    for (const letter of option.slice(1)) {
      if (option.startsWith('-')) this.options.add(letter);
      else this.options.delete(letter);
    }
  }

  private export(assignment: string): void {
    const [name = '', ...value] = assignment.split('=');
    this.process.env[name] = value.length > 0 ? value.join('=') : (this.lookUp(name) ?? '');
  }

  private async redirect(redirect: Redirect, streams: Streams): Promise<void> {
    const { files } = this.process;
    const target = await this.expandWhole(redirect.target, streams);
    if (redirect.operator === '<') {
      streams.stdin = inputOf(files.read(target));
      return;
    }
    let output: Output = target === '2' ? streams.stderr : streams.stdout;
    if (redirect.operator !== '>&') {
      if (redirect.operator === '>') files.write(target, '');
      else files.append(target, '');
      output = (data) => files.append(target, data);
    }
    streams[redirect.descriptor === 2 ? 'stderr' : 'stdout'] = output;
  }

  private async expandWhole(word: Word, streams: Streams): Promise<string> {
    const quoted = word.map((part) => ({ ...part, quoted: true }));
    return (await this.expand(quoted, streams)).join('');
  }

  /** The result of an unquoted expansion is split on whitespace into zero or more fields. */
  private async expand(word: Word, streams: Streams): Promise<string[]> {
    const fields: (string | undefined)[] = [undefined];
    for (const part of word) {
      let text: string;
      if (part.kind === 'text') text = part.text;
      else if (part.kind === 'variable') text = this.valueOf(part.name, streams);
      else text = await this.substitute(part.script, streams);

      const pieces = part.quoted || part.kind === 'text' ? [text] : text.split(/[ \t\n]+/);
      for (const [index, piece] of pieces.entries()) {
        if (index > 0) fields.push(undefined);
        if (piece !== '' || part.quoted) fields.push((fields.pop() ?? '') + piece);
      }
    }
    return fields.filter((field) => field !== undefined);
  }

  private lookUp(name: string): string | undefined {
    return name === '?' ? String(this.status) : (this.process.env[name] ?? this.variables[name]);
  }

  private valueOf(name: string, streams: Streams): string {
    const value = this.lookUp(name);
    if (value !== undefined || !this.options.has('u')) return value ?? '';
    streams.stderr(`sh: ${name}: parameter not set\n`);
    throw new Exit(2);
  }

  private async substitute(script: Script, streams: Streams): Promise<string> {
    const output = collectOutput();
    this.status = await this.subshell().runToEnd(script, { ...streams, stdout: output.write });
    return output.bytes().toString().replace(/\n+$/, '');
  }
}
