import type { ServerChannel, Session } from 'ssh2';
import { execute } from './shell/execute';
import { collectOutput, inputOf, type Output, type Process } from './shell/process';
import type { System } from './system';
import { runLoginShell, sessionOf } from './terminal/login';
import { Terminal, type TerminalSize } from './terminal/terminal';

/** stdout and stderr share the channel's SSH window, so each write waits for the previous one. */
class ChannelWriter {
  private written: Promise<unknown> = Promise.resolve();

  constructor(private readonly channel: ServerChannel) {
    channel.on('error', () => channel.close());
  }

  to(stream: NodeJS.WritableStream): Output {
    return (data) => {
      this.written = this.written.then(() => new Promise((done) => stream.write(data, done)));
    };
  }

  async finish(status: number): Promise<void> {
    await this.written;
    this.channel.exit(status);
    this.channel.end();
  }
}

function argvOf(command: string | undefined): string[] {
  return command === undefined ? ['bash'] : ['bash', '-c', command];
}

async function runWithPipes(
  command: string | undefined,
  channel: ServerChannel,
  process: Process,
): Promise<void> {
  const writer = new ChannelWriter(channel);
  const received = collectOutput();
  channel.on('data', received.write);
  const input = new Promise<Process['stdin']>((resolve) => {
    channel.once('end', () => resolve(inputOf(received.bytes())));
  });
  const streams = {
    stdin: async () => (await input)(),
    stdout: writer.to(channel),
    stderr: writer.to(channel.stderr),
  };
  await writer.finish(await execute(argvOf(command), { ...process, ...streams }));
}

function runOnTerminal(
  command: string | undefined,
  terminal: Terminal,
  process: Process,
): Promise<number> {
  if (command === undefined) return runLoginShell(process, terminal);
  const streams = { stdin: terminal.readToEnd, stdout: terminal.write, stderr: terminal.write };
  return terminal.runJob((interrupt) =>
    execute(argvOf(command), { ...process, ...streams, terminal, interrupt }),
  );
}

/** Runs one command or one shell, on a pseudo-terminal if the client asks for it. */
export function serveSession(session: Session, system: System, user: string): void {
  let size: TerminalSize | undefined;

  async function start(channel: ServerChannel, command?: string): Promise<void> {
    const closed = new AbortController();
    channel.once('close', () => closed.abort());
    const process = { ...sessionOf(system, user), interrupt: closed.signal };
    if (!size) return runWithPipes(command, channel, process);

    const writer = new ChannelWriter(channel);
    const terminal = new Terminal(writer.to(channel));
    terminal.size = size;
    channel.on('data', (typed: Buffer) => terminal.type(typed));
    channel.once('close', () => terminal.hangUp());
    await writer.finish(await runOnTerminal(command, terminal, process));
  }

  session.on('pty', (accept, _reject, { rows, cols }) => {
    size = { rows, columns: cols };
    accept?.();
  });
  session.on('window-change', (accept, _reject, { rows, cols }) => {
    if (size) Object.assign(size, { rows, columns: cols });
    accept?.();
  });
  session.on('exec', (accept, _reject, { command }) => void start(accept(), command));
  session.on('shell', (accept) => void start(accept()));
}
