/** One connection to the terminal proxy that the web UI's xterm.js console uses. */
import { z } from 'zod';
import { withDeadline } from '../net/deadline';
import type { ChannelOptions, TerminalChannel, TerminalSize } from '../net/terminal';
import type { MessageSocket } from '../net/webSocket';
import { SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';
import type { ProxmoxClient } from './client';
import { hasReason } from './errors';
import { integer, parseReply } from './fields';
import { guestPath, type GuestRef } from './guestState';
import { apiPath } from './request';

/** A host's shell, a container's console, or a serial port of a VM. */
export type ConsolePort = { host: string } | (GuestRef & { serial?: string });

/** This Proxmox version is too old to let an API token open this console. */
export class TokenConsoleError extends SlipwayError {}

const HANDSHAKE_TIMEOUT_MS = 20 * SECOND;
const PING_EVERY_MS = 30 * SECOND;
// Proxmox has no flow control, and drops a connection that gets 640 KiB ahead of the terminal.
const FRAME_BYTES = 4096;
const FRAME_PAUSE_MS = 15;
const GREETING = 'OK';

const ticketReply = z.object({ user: z.string(), ticket: z.string(), port: integer });

function refusal(client: ProxmoxClient, port: ConsolePort): SlipwayError {
  const isGuest = 'vmid' in port;
  const what = isGuest ? `the console of guest ${port.vmid}` : `a shell on ${port.host}`;
  if (!client.user.includes('!')) {
    return new SlipwayError(`Proxmox closed ${what} while it was being opened.`, {
      hint: "The cause is in the host's Task History in Proxmox.",
    });
  }
  const guestNeeds =
    isGuest && port.type === 'qemu' ? 'qemu-server 9.1.7 or 8.4.7' : 'pve-container 6.1.3 or 5.3.4';
  const since = isGuest
    ? `${guestNeeds}, or later`
    : 'pve-manager 9.0.13 or later. No release of Proxmox VE 8 supports token access';
  const remedy = isGuest ? 'update the host' : 'upgrade to Proxmox VE 9.1 or later';
  return new TokenConsoleError(
    `Proxmox did not let the API token open ${what}. Token access needs ${since}.`,
    { hint: `Log in with a password, set up SSH to the host, or ${remedy}.` },
  );
}

class TermproxyChannel implements TerminalChannel {
  readonly ended: Promise<undefined>;
  private queue = Buffer.alloc(0);
  private pause: NodeJS.Timeout | undefined;

  constructor(private readonly socket: MessageSocket) {
    const pings = setInterval(() => this.enqueue('2'), PING_EVERY_MS);
    this.ended = socket.closed.then(() => {
      clearInterval(pings);
      clearTimeout(this.pause);
      return undefined;
    });
  }

  /** Sends a paste as one message, because termproxy loses a header that spans two of its reads. */
  write(text: string): void {
    if (text !== '') this.enqueue(`0:${Buffer.byteLength(text)}:${text}`);
  }

  resize({ columns, rows }: TerminalSize): void {
    this.enqueue(`1:${columns}:${rows}:`);
  }

  close(): void {
    this.socket.close();
  }

  private enqueue(message: string): void {
    this.queue = Buffer.concat([this.queue, Buffer.from(message)]);
    if (!this.pause) this.drain();
  }

  private drain(): void {
    if (this.socket.backlog() < FRAME_BYTES) {
      this.socket.send(this.queue.subarray(0, FRAME_BYTES));
      this.queue = this.queue.subarray(FRAME_BYTES);
    }
    this.pause = this.queue.length > 0 ? setTimeout(() => this.drain(), FRAME_PAUSE_MS) : undefined;
  }
}

export async function openTermproxy(
  client: ProxmoxClient,
  port: ConsolePort,
  { size, onData, signal }: ChannelOptions,
): Promise<TerminalChannel> {
  const path = 'vmid' in port ? guestPath(port) : apiPath`/nodes/${port.host}`;
  const serial = 'serial' in port ? port.serial : undefined;
  const data = await client
    .post(`${path}/termproxy`, { serial }, signal)
    .catch((error: unknown) => {
      throw hasReason(error, /not look like a valid user name/) ? refusal(client, port) : error;
    });
  const grant = parseReply(ticketReply, data, 'the ticket of a console');

  let greeting = '';
  let onGreeting = (): void => {};
  const greeted = new Promise<void>((resolve) => (onGreeting = resolve));
  function onMessage(bytes: Uint8Array): void {
    const missing = GREETING.length - greeting.length;
    greeting += Buffer.from(bytes.subarray(0, missing)).toString('latin1');
    if (greeting.length < GREETING.length) return;
    onGreeting();
    if (greeting === GREETING && bytes.length > missing) onData(bytes.subarray(missing));
  }

  const params = { port: grant.port, vncticket: grant.ticket };
  const socket = await client.openSocket(`${path}/vncwebsocket`, params, onMessage, signal);
  const timeoutError = (): Error =>
    new SlipwayError(`The console on ${port.host} did not respond.`, {
      hint: 'Check that the host is not overloaded, then try again.',
    });
  await withDeadline({ timeoutMs: HANDSHAKE_TIMEOUT_MS, timeoutError, signal }, async (failed) => {
    failed.addEventListener('abort', () => socket.close());
    socket.send(Buffer.from(`${grant.user}:${grant.ticket}\n`));
    await Promise.race([greeted, socket.closed]);
    if (greeting !== GREETING) throw refusal(client, port);
  });
  const channel = new TermproxyChannel(socket);
  channel.resize(size);
  return channel;
}
