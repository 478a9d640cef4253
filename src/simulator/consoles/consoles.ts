import { setTimeout } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { PveVersion } from '../access/roles';
import type { Task } from '../model/tasks';
import { ConsoleSession, type ConsoleRequest } from './session';

export const largestFrameBytes = 128 * 1024;
const firstPort = 5900;

/** Resolves once `frames` contain a complete line. Later frames are still appended. */
function gatherLine(socket: WebSocket, frames: Buffer[]): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.on('message', (frame: Buffer) => {
      frames.push(frame);
      if (frame.includes('\n')) resolve();
    });
    socket.on('close', () => reject(new Error('connection closed before authentication')));
  });
}

/** The termproxy processes of all hosts. */
export class Consoles {
  /** Every console whose ticket line was accepted, oldest first. */
  readonly sessions: ConsoleSession[] = [];
  /** Whether termproxy accepts a token's ticket. On PVE 8 it did not until April 2026. */
  tokensWork: boolean;
  /** Output is cut into frames of at most this size. */
  frameBytes = largestFrameBytes;
  /** How long termproxy waits for its client, and then for the ticket line, at any time scale. */
  waitMs = 10_000;
  private readonly listening = new Map<string, (socket: WebSocket) => void>();
  private nextPort = firstPort;

  constructor(private readonly pve: PveVersion) {
    this.tokensWork = pve === 9;
  }

  takePort(): number {
    return this.nextPort++;
  }

  /** Claims the single connection that a port accepts. Undefined when nothing listens there. */
  connect(apiHost: string, port: number): ((socket: WebSocket) => void) | undefined {
    const accept = this.listening.get(`${apiHost}:${port}`);
    this.listening.delete(`${apiHost}:${port}`);
    return accept;
  }

  /** Simulates one termproxy process. `accepts` validates the ticket line. */
  async serve(
    request: ConsoleRequest,
    { port, task, accepts }: { port: number; task: Task; accepts: (line: string) => boolean },
  ): Promise<void> {
    const address = `${request.apiHost}:${port}`;
    let socket: WebSocket | undefined;
    try {
      const client = new Promise<WebSocket>((accept) => this.listening.set(address, accept));
      socket = await this.inTime(client, 'failed waiting for client');
      const frames: Buffer[] = [];
      await this.inTime(gatherLine(socket, frames), 'failed reading ticket');
      socket.removeAllListeners('message');
      const received = Buffer.concat(frames);
      const end = received.indexOf('\n');
      const isRefusedToken = request.user.includes('!') && !this.tokensWork;
      if (isRefusedToken || !accepts(received.toString('utf8', 0, end))) {
        throw new Error('authentication request failed');
      }
      const session = new ConsoleSession(request, socket, () => this.frameBytes);
      this.sessions.push(session);
      await task.until(session.serve(received.subarray(end + 1), this.pve === 9));
    } finally {
      this.listening.delete(address);
      socket?.terminate();
    }
  }

  dropThoseOn(host: string): void {
    for (const session of this.sessions) if (session.request.host === host) session.drop();
  }

  private inTime<T>(event: Promise<T>, failure: string): Promise<T> {
    const timeout = setTimeout(this.waitMs, new Error(`${failure}: timed out`), { ref: false });
    return Promise.race([event, timeout.then((error) => Promise.reject(error))]);
  }
}
