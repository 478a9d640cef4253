import { createServer, type Socket } from 'node:net';
import ssh2, { type AuthContext, type Connection, type ParsedKey } from 'ssh2';
import type { ServerChannel, Session } from 'ssh2';
import { Pty } from '../consoles/pty';
import { execute } from '../guests/scripted/shell/execute';
import { serveSession } from '../guests/scripted/sshSession';
import type { System } from '../guests/scripted/system';
import { runLoginShell, sessionOf } from '../guests/scripted/terminal/login';
import { listen, type Listener } from '../http/listen';
import type { Host } from '../model/datacenter';
import type { HostMachines } from './machine';

export interface SshSettings {
  address: string;
  hostKey: string;
  /** The only key that root may log in with. */
  rootKey: ParsedKey;
}

function isRoot(attempt: AuthContext, rootKey: ParsedKey): boolean {
  if (attempt.method !== 'publickey' || attempt.username !== 'root') return false;
  const { key, blob, signature, hashAlgo } = attempt;
  if (!rootKey.getPublicSSH().equals(key.data)) return false;
  return !blob || !signature || rootKey.verify(blob, signature, hashAlgo) === true;
}

async function runOnPty(system: System, channel: ServerChannel, command?: string): Promise<void> {
  const terminal = new Pty((bytes) => void (channel.writable && channel.write(bytes)));
  channel.on('data', (typed: Buffer) => terminal.type(typed));
  channel.on('error', () => channel.close());
  channel.once('close', () => terminal.hangUp());
  const streams = { stdin: terminal.readToEnd, stdout: terminal.write, stderr: terminal.write };
  const process = { ...sessionOf(system, 'root'), ...streams, terminal };
  const status = await (command === undefined
    ? runLoginShell(process, terminal)
    : execute(['bash', '-c', command], process));
  channel.write('', () => {
    channel.exit(status);
    channel.end();
  });
}

/** Like a guest's SSH session, but a host's terminal can relay raw bytes to a guest's console. */
function serveHostSession(session: Session, system: System): void {
  serveSession(session, system, 'root');
  session.once('pty', () => {
    session.removeAllListeners('exec').removeAllListeners('shell');
    session.on('exec', (accept, _, { command }) => void runOnPty(system, accept(), command));
    session.on('shell', (accept) => void runOnPty(system, accept()));
  });
}

/** Opens only the listening socket. Everything else is created when a client connects. */
export function listenForSsh(
  machines: HostMachines,
  host: Host,
  { address, hostKey, rootKey }: SshSettings,
): Promise<Listener> {
  function serve(client: Connection): void {
    client.on('error', () => client.end());
    client.on('authentication', (attempt) =>
      isRoot(attempt, rootKey) ? attempt.accept() : attempt.reject(['publickey']),
    );
    client.on('session', (accept) => serveHostSession(accept(), machines.of(host.name).system));
  }

  function accept(socket: Socket): void {
    if (!host.online) return void socket.resetAndDestroy();
    machines.of(host.name).keepWhileUp(socket);
    const options = { hostKeys: [hostKey], ident: 'OpenSSH_10.0p2 Debian-7' };
    new ssh2.Server(options, serve).injectSocket(socket);
  }
  return listen(createServer({ noDelay: true }, accept), 'ssh', address);
}
