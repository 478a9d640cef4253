/** Reads a guest's text files through whichever route is available. */
import { Shell } from '../shell';
import type { SshSession } from '../../net/ssh';
import { agentExec, agentReadFile } from '../../proxmox/agent';
import { AgentTail } from '../../proxmox/agentTail';
import { hasReason, isForbidden } from '../../proxmox/errors';
import type { GuestRef } from '../../proxmox/guests';
import { quietActivity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { lastLines, printable } from '../../support/lines';
import type { Session } from './session';
import { hasAgent } from './addresses';
import type { GuestDetails } from './guest';
import { connectHost, hostUser } from './hostSsh';

export interface FileReader {
  /** The file after `skippedLines`. Undefined if there is no such file. */
  read(file: string, skippedLines?: number): Promise<string | undefined>;
  close(): void;
}

/** This route into the guest is unavailable, and waiting will not help. */
export class NoRouteError extends SlipwayError {}

function readCommand(file: string, skippedLines = 0): string[] {
  return skippedLines === 0 ? ['cat', file] : ['tail', '-n', `+${skippedLines + 1}`, file];
}

/** `prefix` goes before each command. */
function shellReader(
  name: string,
  ssh: SshSession,
  shell: Shell,
  prefix: string[] = [],
): FileReader {
  async function isMissing(file: string, complaint: string): Promise<boolean> {
    if (/No such file or directory/.test(complaint)) return true;
    // The guest may print its errors in another language.
    const { exitCode, stderr } = await shell.attempt([...prefix, 'test', '-e', file]);
    return exitCode === 1 && stderr.trim() === '';
  }

  return {
    async read(file, skipped) {
      const result = await shell.attempt([...prefix, ...readCommand(file, skipped)]);
      if (result.exitCode === 0) return result.stdout;
      const isDenied = /Permission denied/.test(result.stderr);
      if (!isDenied && (await isMissing(file, result.stderr))) return undefined;
      throw new (isDenied ? NoRouteError : SlipwayError)(`Cannot read ${file} on ${name}.`, {
        evidence: printable(lastLines(result.stderr, 5)),
        hint: 'Log in as root, or as a user who may use sudo without a password.',
      });
    },
    close: ssh.close,
  };
}

export async function sshReader(
  name: string,
  { ssh, user }: { ssh: SshSession; user: string },
  signal?: AbortSignal,
): Promise<FileReader> {
  const shellOf = (login: string): Shell =>
    new Shell(name, { user: login, exec: ssh.exec }, quietActivity(signal));
  try {
    const maySudo = user === 'root' || (await shellOf(user).attempt(['true'])).exitCode === 0;
    // A Shell whose user is 'root' omits sudo.
    return shellReader(name, ssh, shellOf(maySudo ? user : 'root'));
  } catch (error) {
    ssh.close();
    throw error;
  }
}

function agentReader(session: Session, guest: GuestRef, signal?: AbortSignal): FileReader {
  const tail = new AgentTail(session.client, guest, signal);
  let mayExec = true;
  return {
    async read(file, skipped = 0) {
      const rest = skipped > 0 ? await tail.read(file, skipped) : undefined;
      if (rest !== undefined) return rest;
      if (skipped > 0 && mayExec) {
        try {
          const result = await agentExec(session.client, guest, readCommand(file, skipped), {
            signal,
          });
          if (result.exitCode === 0) return result.stdout;
        } catch (error) {
          if (!isForbidden(error) && !hasReason(error, /disabled|not allowed/)) throw error;
          mayExec = false;
        }
      }
      const text = await agentReadFile(session.client, guest, file, signal);
      return text?.split('\n').slice(skipped).join('\n');
    },
    close() {},
  };
}

/** Uses a VM's guest agent, or `pct exec` on a container's host, so the guest needs no network. */
export async function readerThroughProxmox(
  session: Session,
  guest: GuestDetails,
  signal?: AbortSignal,
): Promise<FileReader> {
  const { ref, name } = guest;
  if (hasAgent(guest)) return agentReader(session, ref, signal);
  if (ref.type === 'qemu')
    throw new NoRouteError('The guest agent is not enabled in the Options of this VM.');

  const ssh = await connectHost(session, ref.host, signal);
  const transport = { user: hostUser(session), exec: ssh.exec };
  const shell = new Shell(ref.host, transport, quietActivity(signal));
  return shellReader(name, ssh, shell, ['pct', 'exec', String(ref.vmid), '--']);
}

/** The first of the files that exists. Closes the reader. */
export async function readFirst(
  reader: FileReader,
  files: readonly string[],
): Promise<{ file: string; text: string } | undefined> {
  try {
    for (const file of files) {
      const text = await reader.read(file);
      if (text !== undefined) return { file, text };
    }
    return undefined;
  } finally {
    reader.close();
  }
}
