/** The CLI's cache of a Proxmox cluster's other hosts. Losing the cache breaks nothing. */
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { normalizeFingerprint } from '../../net/fingerprint';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Peer } from '../../proxmox/connection';
import { digestOf } from '../../support/config';
import { MINUTE, SECOND } from '../../support/wait';
import type { SessionSettings } from './settings';

const FRESH_MS = 60 * MINUTE;
const LEARNING_MS = 5 * SECOND;

const fileSchema = z.object({
  endpoint: z.string(),
  fingerprint: z.string().optional(),
  learnedAt: z.number(),
  peers: z.array(
    z.object({
      name: z.string(),
      endpoint: z.url({ protocol: /^https$/ }),
      fingerprint: z.string().transform(normalizeFingerprint),
    }),
  ),
});

type PeerFile = z.infer<typeof fileSchema>;

export class RememberedPeers {
  /** The host that reported the peers. They are never used for a connection to another host. */
  private readonly entry: Pick<PeerFile, 'endpoint' | 'fingerprint'>;
  private readonly path: string;
  private readonly stored: PeerFile | undefined;

  constructor({ home, connection: { endpoint, fingerprint } }: SessionSettings) {
    this.entry = { endpoint, fingerprint: fingerprint && normalizeFingerprint(fingerprint) };
    this.path = join(home, 'peers', `${digestOf(this.entry)}.json`);
    this.stored = this.read();
  }

  get peers(): Peer[] {
    return this.stored?.peers ?? [];
  }

  /** Asks the entry host, unless the cache is fresh. Never fails: the next command tries again. */
  async refresh(client: ProxmoxClient): Promise<void> {
    const age = Date.now() - (this.stored?.learnedAt ?? 0);
    const isFresh = age >= 0 && age < FRESH_MS;
    if (isFresh || client.activeEndpoint !== client.endpoint) return;
    try {
      const peers = await client.learnPeers(AbortSignal.timeout(LEARNING_MS));
      await this.write({ ...this.entry, learnedAt: Date.now(), peers });
    } catch {
      // Failover is optional, so this must not fail the user's command.
    }
  }

  private read(): PeerFile | undefined {
    try {
      const file = fileSchema.parse(JSON.parse(readFileSync(this.path, 'utf8')));
      const { endpoint, fingerprint } = this.entry;
      return file.endpoint === endpoint && file.fingerprint === fingerprint ? file : undefined;
    } catch {
      return undefined;
    }
  }

  private async write(file: PeerFile): Promise<void> {
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const draft = `${this.path}.${randomUUID()}.tmp`;
    try {
      await writeFile(draft, JSON.stringify(file, undefined, 2), { mode: 0o600 });
      await rename(draft, this.path);
    } finally {
      await rm(draft, { force: true });
    }
  }
}
