import { findGuest } from '../../machines/access/guest';
import type { RemoteTerminal } from '../../machines/access/remoteTerminal';
import { passwordLoginFrom } from '../../machines/access/settings';
import { openConsole } from '../../machines/access/terminals';
import type { TerminalSize } from '../../net/terminal';
import { SECOND } from '../../support/wait';
import type { Invocation } from '../action';
import { paint, printJson } from '../terminal';

/** Ctrl+], as in telnet and virsh. */
const LEAVE_KEY = '\x1d';
// A serial line has no end-of-file, so after piped input we disconnect once the output stops.
const QUIET_MS = 2 * SECOND;

function windowSize(): TerminalSize {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

function notify(text: string): void {
  process.stderr.write(`\r\n${paint('dim', text, process.stderr)}\r\n`);
}

/** Forwards keyboard input to the console. Returns a function that restores the terminal. */
function attach(terminal: RemoteTerminal, onInputEnd: () => void): () => void {
  const { stdin, stdout } = process;
  const resize = (): void => terminal.resize(windowSize());
  const type = (keys: string): void => {
    const leaveAt = stdin.isTTY ? keys.indexOf(LEAVE_KEY) : -1;
    terminal.write(leaveAt < 0 ? keys : keys.slice(0, leaveAt));
    if (leaveAt >= 0) terminal.close();
  };
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.setEncoding('utf8').on('data', type).once('end', onInputEnd);
  stdout.on('resize', resize);
  return () => {
    stdout.off('resize', resize);
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  };
}

export async function serialConsole({ args, options, signal, connect }: Invocation): Promise<void> {
  const session = connect();
  const guest = await findGuest(session, args[0] ?? '', signal);
  let output = '';
  let quiet: NodeJS.Timeout | undefined;
  const terminal = await openConsole(session, guest, {
    size: windowSize(),
    onData(text) {
      if (options.json) output += text;
      (options.json ? process.stderr : process.stdout).write(text);
      quiet?.refresh();
    },
    onNotice: notify,
    askLogin: async () => passwordLoginFrom(session.settings.env),
    signal,
  });
  const keys = process.stdin.isTTY ? ' Press Enter for a prompt, and Ctrl+] to leave.' : '';
  notify(`Connected to guest ${guest.vmid}.${keys}`);

  const detach = attach(terminal, () => (quiet = setTimeout(() => terminal.close(), QUIET_MS)));
  const { error } = await terminal.ended;
  clearTimeout(quiet);
  detach();
  if (error) throw error;
  notify('Disconnected.');
  if (options.json) printJson({ vmid: guest.vmid, output });
}
