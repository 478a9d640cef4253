import type { ClientChannel } from 'ssh2';
import { SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';
import { withDeadline } from './deadline';
import { causeInWords } from './errors';
import type { SshLink } from './sshLink';
import type { ChannelOptions, TerminalChannel } from './terminal';

const OPENING_TIMEOUT_MS = 30 * SECOND;

function terminalOver(
  link: SshLink,
  channel: ClientChannel,
  { onData }: ChannelOptions,
): TerminalChannel {
  let exitCode: number | undefined;
  channel.on('data', onData).on('error', () => {});
  channel.stderr.on('data', onData);
  channel.on('exit', (code: number | null) => (exitCode = code ?? undefined));
  return {
    write: (text) => void (channel.writable && channel.write(text)),
    resize: ({ rows, columns }) => link.isOpen() && channel.setWindow(rows, columns, 0, 0),
    close: () => link.isOpen() && channel.close(),
    ended: new Promise((resolve) => {
      channel.once('close', () => resolve(exitCode));
      link.ended.addEventListener('abort', () => setImmediate(() => resolve(exitCode)));
    }),
  };
}

export function openSshTerminal(
  link: SshLink,
  options: ChannelOptions,
  command?: string,
): Promise<TerminalChannel> {
  const { size, signal } = options;
  const failure = (why: string): Error =>
    new SlipwayError(`${link.name} did not open a terminal: ${why}.`, {
      hint: 'Check that its SSH server allows this user to open a terminal.',
    });
  const timeoutError = (): Error => failure('it did not respond');
  const pty = { term: 'xterm-256color', cols: size.columns, rows: size.rows };

  return withDeadline({ timeoutMs: OPENING_TIMEOUT_MS, timeoutError, signal }, (abandoned) => {
    return new Promise((resolve, reject) => {
      if (!link.isOpen()) return reject(failure('the connection was closed'));
      const opened = (error: Error | undefined, channel: ClientChannel): void => {
        if (error) return reject(failure(causeInWords(error)));
        if (abandoned.aborted) return channel.close();
        resolve(terminalOver(link, channel, options));
      };
      if (command === undefined) link.client.shell(pty, opened);
      else link.client.exec(command, { pty }, opened);
    });
  });
}
