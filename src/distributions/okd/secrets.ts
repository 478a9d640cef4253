/** Secrets that cannot be recovered from a cluster. They are stored in the installer's folder. */
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { readGuestKubeconfig, type ClusterAccess } from '../../kubernetes/kubeconfig/access';
import type { MachineRecord } from '../../machines/record';
import { digestOf } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { readKeptSecrets, type SecretsStore } from '../keptSecrets';

const secretsSchema = z.object({
  createdAt: z.iso.datetime(),
  /** A fingerprint of the settings that the installer was given. */
  settings: z.string(),
  kubeconfig: z.string(),
  password: z.string(),
  /** The Ignition files that only point at the cluster's config server. */
  pointers: z.object({ master: z.string(), worker: z.string() }),
});

export type OkdSecrets = z.infer<typeof secretsSchema>;

export interface Installation extends OkdSecrets {
  id: string;
  folder: string;
}

function parseSecrets(text: string): OkdSecrets | undefined {
  try {
    return secretsSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export const okdSecrets: SecretsStore = {
  path: (home, cluster, id) => join(home, 'okd', `${cluster}-${id}`, 'secrets.json'),

  idOf(text) {
    const secrets = parseSecrets(text);
    return secrets && digestOf(secrets.kubeconfig);
  },
};

export async function readInstallation(
  home: string,
  cluster: string,
  id: string | undefined,
): Promise<Installation> {
  if (!id) {
    throw new SlipwayError(`No machine of ${cluster} has been given its config.`, {
      hint: 'Apply its spec to finish setting it up.',
    });
  }
  const path = okdSecrets.path(home, cluster, id);
  const secrets = parseSecrets(await readKeptSecrets(path, cluster));
  if (secrets) return { ...secrets, id, folder: dirname(path) };
  throw new SlipwayError(`${path}, which holds the secrets of ${cluster}, is damaged.`, {
    hint: ['Import an exported copy with ', { action: 'import-secrets' }, '.'],
  });
}

export function installationOf(home: string, record: MachineRecord): Promise<Installation> {
  return readInstallation(home, record.cluster.name, record.secretsId);
}

/** The API serves the certificate for its name only if the client requests that name (SNI). */
export function accessOf({ kubeconfig }: OkdSecrets): ClusterAccess {
  const access = readGuestKubeconfig(kubeconfig, "the installer's kubeconfig");
  return { ...access, tlsServerName: new URL(access.server).hostname };
}
