/** Consoles through Proxmox, and SSH shells. */
import { join } from 'shlex';
import type { SshSession } from '../../net/ssh';
import type { ChannelOptions, TerminalChannel } from '../../net/terminal';
import { ProxmoxClient } from '../../proxmox/client';
import type { PasswordCredentials } from '../../proxmox/connection';
import type { GuestRef } from '../../proxmox/guests';
import { findSerialPort } from '../../proxmox/serial';
import { openTermproxy, TokenConsoleError, type ConsolePort } from '../../proxmox/termproxy';
import { describeError, throwIfCancelled } from '../../support/errors';
import type { Session } from './session';
import { closeWithGuest } from './consoleWatch';
import { readRunningGuest } from './guest';
import { connectGuest } from './guestSsh';
import { connectHost, hostUser } from './hostSsh';
import { RemoteTerminal, type TerminalOptions } from './remoteTerminal';

export interface ConsoleOptions extends TerminalOptions {
  /**
   * Called with the reason when neither the token nor SSH to the host opens the console. The
   * credentials stay in memory for the session's other consoles.
   */
  askLogin?: (reason: string) => Promise<PasswordCredentials | undefined>;
}

type Opener = (port: ConsolePort, options: ChannelOptions) => Promise<TerminalChannel>;

const CLEAR_SCREEN = '\x1b[H\x1b[J';

/** The SSH connection ends with its terminal. */
async function terminalOn(
  ssh: SshSession,
  options: ChannelOptions,
  command?: string,
): Promise<TerminalChannel> {
  try {
    const channel = await ssh.openTerminal(options, command);
    void channel.ended.then(ssh.close);
    return { ...channel, close: ssh.close };
  } catch (error) {
    ssh.close();
    throw error;
  }
}

function consoleCommand(port: ConsolePort, user: string): string | undefined {
  if (!('vmid' in port)) return undefined;
  const vmid = String(port.vmid);
  const command = port.serial
    ? ['qm', 'terminal', vmid, '-iface', port.serial, '-escape', '0']
    : ['pct', 'console', vmid];
  return join(user === 'root' ? command : ['sudo', '-n', ...command]);
}

function overHostSsh(session: Session): Opener {
  return async (port, options) => {
    const ssh = await connectHost(session, port.host, options.signal);
    return terminalOn(ssh, options, consoleCommand(port, hostUser(session)));
  };
}

/** Tries the connection's credentials, then SSH, then a password, and reuses what works. */
function consoleOpener(session: Session, { askLogin, onNotice }: ConsoleOptions): Opener {
  const withClient: Opener = (port, options) =>
    openTermproxy(session.consoleClient ?? session.client, port, options);
  let open = withClient;

  async function withPassword(
    credentials: PasswordCredentials,
    ...[port, options]: Parameters<Opener>
  ): Promise<TerminalChannel> {
    const { peers } = session.client;
    const client = new ProxmoxClient({ ...session.settings.connection, peers, credentials });
    try {
      const channel = await openTermproxy(client, port, options);
      session.consoleClient ??= client;
      return channel;
    } finally {
      if (session.consoleClient !== client) client.close();
    }
  }

  async function fallBack(
    refusal: TokenConsoleError,
    ...[port, options]: Parameters<Opener>
  ): Promise<TerminalChannel> {
    try {
      const channel = await overHostSsh(session)(port, options);
      open = overHostSsh(session);
      onNotice(`${refusal.message} This console uses SSH to ${port.host}.`);
      return channel;
    } catch (error) {
      throwIfCancelled(options.signal);
      const credentials = await askLogin?.(refusal.message);
      if (credentials) return withPassword(credentials, port, options);
      const details = { hint: refusal.hint, evidence: describeError(error) };
      throw new TokenConsoleError(refusal.message, details);
    }
  }

  return (port, options) =>
    open(port, options).catch((error: unknown) => {
      if (error instanceof TokenConsoleError) return fallBack(error, port, options);
      throw error;
    });
}

/** dtach, which hosts a container's console, first clears the screen, including our hints. */
function withoutFirstClear(options: ChannelOptions): ChannelOptions {
  let start: Buffer | undefined = Buffer.alloc(0);
  function onData(bytes: Uint8Array): void {
    if (!start) return options.onData(bytes);
    const all: Buffer = Buffer.concat([start, bytes]);
    const isClear = CLEAR_SCREEN.startsWith(all.toString('latin1', 0, CLEAR_SCREEN.length));
    start = isClear && all.length < CLEAR_SCREEN.length ? all : undefined;
    options.onData(isClear ? all.subarray(CLEAR_SCREEN.length) : all);
  }
  return { ...options, onData };
}

/**
 * A VM's serial port, a container's console, or, given only a host, its shell. May fail with
 * `GuestStoppedError`, `NoSerialPortError` or `TokenConsoleError`.
 */
export function openConsole(
  session: Session,
  target: GuestRef | { host: string },
  options: ConsoleOptions,
): Promise<RemoteTerminal> {
  const open = consoleOpener(session, options);

  async function openGuest(ref: GuestRef, channel: ChannelOptions): Promise<TerminalChannel> {
    if (ref.type === 'lxc') return open(ref, withoutFirstClear(channel));
    const serial = await findSerialPort(session.client, ref, channel.signal);
    return open({ ...ref, serial }, channel);
  }

  const route = {
    name: 'vmid' in target ? `guest ${target.vmid}` : target.host,
    // Proxmox closes a host's shell in the same way after `exit` as after a failure.
    shouldReconnect: () => 'vmid' in target,
    async connect(channel: ChannelOptions): Promise<TerminalChannel> {
      if (!('vmid' in target)) return open({ host: target.host }, channel);
      const guest = await readRunningGuest(session, target, channel.signal);
      route.name = guest.name;
      // Remember the current host: the previous one may be down, and slow to time out.
      target = guest.ref;
      const opened = await openGuest(guest.ref, channel);
      closeWithGuest(session.client, guest, opened);
      return opened;
    },
  };
  return RemoteTerminal.open(route, options);
}

/** May fail with `GuestStoppedError`, `UnknownHostKeyError` or `SshAuthenticationError`. */
export function openSshTerminal(
  session: Session,
  target: GuestRef,
  options: TerminalOptions & { user?: string },
): Promise<RemoteTerminal> {
  const route = {
    name: `guest ${target.vmid}`,
    shouldReconnect: (exitCode: number | undefined) => exitCode === undefined,
    async connect(channel: ChannelOptions): Promise<TerminalChannel> {
      const guest = await readRunningGuest(session, target, channel.signal);
      route.name = guest.name;
      target = guest.ref;
      const login = { user: options.user, signal: channel.signal };
      return terminalOn((await connectGuest(session, guest, login)).ssh, channel);
    },
  };
  return RemoteTerminal.open(route, options);
}
