import { NoRouteError, type FileReader } from '../../machines/access/fileReaders';
import type { FileRoute, RouteName } from '../../machines/access/fileRoutes';
import type { GuestDetails } from '../../machines/access/guest';
import {
  HostKeyMismatchError,
  SshAuthenticationError,
  UnknownHostKeyError,
} from '../../net/errors';
import { isForbidden } from '../../proxmox/errors';
import { SECOND } from '../../support/wait';

interface Candidate {
  route: FileRoute;
  reader?: FileReader;
  attempt?: Promise<void>;
  failure?: unknown;
  retryAt: number;
}

export interface OpenRoute {
  name: RouteName;
  reader: FileReader;
}

const RETRY_MS = SECOND;
const SLOW_RETRY_MS = 10 * SECOND;
// Any file works as a probe, because "not found" also proves that the route works.
const PROBE_FILE = '/var/lib/cloud/data/result.json';

function retryDelay(error: unknown): number {
  const cause = error instanceof Error ? error.cause : undefined;
  const is = (kind: new (message: string) => Error): boolean =>
    error instanceof kind || cause instanceof kind;
  // Do not retry after failed authentication, because that can get this computer banned.
  if (is(NoRouteError) || is(SshAuthenticationError) || isForbidden(error)) return Infinity;
  // A first boot replaces the host key, and may install the guest agent that can read the new one.
  return is(HostKeyMismatchError) || is(UnknownHostKeyError) ? SLOW_RETRY_MS : RETRY_MS;
}

/** Keeps trying, in the background, the routes that are better than the one in use. */
export class RouteFinder {
  private readonly candidates: Candidate[];
  private isClosed = false;

  constructor(
    /** In order of preference. */
    routes: FileRoute[],
    private readonly readGuest: () => Promise<GuestDetails>,
  ) {
    this.candidates = routes.map((route) => ({ route, retryAt: 0 }));
  }

  get best(): OpenRoute | undefined {
    const { route, reader } = this.candidates.find((candidate) => candidate.reader) ?? {};
    return route && reader && { name: route.name, reader };
  }

  get failures(): { name: RouteName; error: unknown }[] {
    const failed = this.candidates.filter(({ failure }) => failure !== undefined);
    return failed.map(({ route, failure }) => ({ name: route.name, error: failure }));
  }

  get isExhausted(): boolean {
    return this.candidates.every(({ retryAt }) => retryAt === Infinity);
  }

  /** Resolves when the current attempts have ended. `now` skips the pause between attempts. */
  async seek(now = false): Promise<void> {
    for (const candidate of this.candidates) {
      if (candidate.reader) break;
      const isDue = now ? candidate.retryAt < Infinity : candidate.retryAt <= Date.now();
      if (isDue) candidate.attempt ??= this.open(candidate);
    }
    await Promise.all(this.candidates.map(({ attempt }) => attempt));
  }

  drop({ reader }: OpenRoute, error: unknown): void {
    const candidate = this.candidates.find((other) => other.reader === reader);
    if (candidate) this.fail(candidate, reader, error);
  }

  close(): void {
    this.isClosed = true;
    for (const { reader } of this.candidates) reader?.close();
  }

  private async open(candidate: Candidate): Promise<void> {
    let reader: FileReader | undefined;
    try {
      reader = await candidate.route.open(await this.readGuest());
      await reader.read(PROBE_FILE);
      Object.assign(candidate, { reader, failure: undefined });
      if (this.isClosed) reader.close();
    } catch (error) {
      this.fail(candidate, reader, error);
    } finally {
      candidate.attempt = undefined;
    }
  }

  private fail(candidate: Candidate, reader: FileReader | undefined, failure: unknown): void {
    reader?.close();
    candidate.reader = undefined;
    candidate.failure = failure;
    candidate.retryAt = Date.now() + retryDelay(failure);
  }
}
