import type { Shell } from '../machines/shell';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';

export const DATASTORE_CA = '/etc/slipway/datastore-ca.crt';

/** How many connections one control-plane node may open. kine uses 10 to 15 under load. */
export const KINE_CONNECTIONS = 20;

/** For kine, standalone or in k3s. A lower idle limit would make it reconnect at every burst. */
export const KINE_LIMITS = [
  `KINE_DATASTORE_MAX_OPEN_CONNECTIONS=${KINE_CONNECTIONS}`,
  `KINE_DATASTORE_MAX_IDLE_CONNECTIONS=${KINE_CONNECTIONS}`,
];

/** A PostgreSQL database in place of etcd. The URL holds its password. */
export interface Datastore {
  url: string;
  caCertificate?: string;
}

export function datastoreKind({
  datastoreUrl,
  pools,
}: ClusterSpec): 'postgres' | 'url' | undefined {
  if (datastoreUrl) return 'url';
  return pools.some((pool) => pool.role === 'database') ? 'postgres' : undefined;
}

/** The user's own database, from the secret `datastore.url`. */
export function ownDatastore(secret: string, activity: Activity): Datastore {
  const url = secret.trim();
  if (!/^postgres(ql)?:\/\/[^\s'"\\]+$/.test(url)) {
    throw new SlipwayError('`datastore.url` is not a PostgreSQL connection string.', {
      hint: 'Use the form postgres://user:password@host:5432/database, and percent-encode any spaces and quotes.',
    });
  }
  activity.conceal(/^[^/]+\/\/[^:/@]*:(.+)@/.exec(url)?.[1] ?? '');
  return { url };
}

export async function trustDatastore(shell: Shell, { caCertificate }: Datastore): Promise<void> {
  if (caCertificate)
    await shell.writeFile({ path: DATASTORE_CA, content: caCertificate, mode: '0644' });
}
