/** Moves a cluster's stored secrets between computers, or recovers them from the cluster. */
import { rm, writeFile } from 'node:fs/promises';
import { keepSecrets, readClusterSecrets, type SecretsStore } from '../distributions/keptSecrets';
import { distributionCalled } from '../distributions/registry';
import { offerSpecSecrets } from '../engine/connections/specSecrets';
import { secretReaderOf, workstationOf } from '../engine/connections/tools';
import { withLinks } from '../engine/connections/guestLinks';
import { recordWithSecrets, type ObservedMachine } from '../engine/model/machines';
import { discoverCluster } from '../engine/observe/clusterAccess';
import type { Session } from '../machines/access/session';
import type { ClusterIdentity } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import {
  codeOf,
  describeError,
  messageOf,
  SlipwayError,
  throwIfCancelled,
} from '../support/errors';
import { asFullDisk } from '../support/fullDisk';

/** A front end calls this after it opens a spec. Nothing is read until an operation needs it. */
export function useSpecSecrets(session: Session, spec: ClusterSpec, specFolder: string): void {
  offerSpecSecrets(session, spec, secretReaderOf(session, specFolder));
}

async function locate(
  session: Session,
  cluster: ClusterIdentity,
  { signal }: Activity,
): Promise<{ store: SecretsStore; id: string; path: string; machines: ObservedMachine[] }> {
  const { machines } = await discoverCluster(session, cluster, signal);
  const record = recordWithSecrets(machines);
  const store = record && distributionCalled(record.cluster.distribution).secrets;
  if (!record?.secretsId || !store) {
    throw new SlipwayError(
      `No machine of ${cluster.name} uses secrets that Slipway stores on a computer.`,
      {
        hint: 'Only Talos and OKD clusters have such secrets, and only after their spec is applied.',
      },
    );
  }
  return {
    machines,
    store,
    id: record.secretsId,
    path: store.path(session.settings.home, cluster.name, record.secretsId),
  };
}

export async function exportSecrets(
  session: Session,
  cluster: ClusterIdentity,
  file: string,
  activity: Activity,
): Promise<void> {
  const { store, id } = await locate(session, cluster, activity);
  const wanted = { cluster: cluster.name, id };
  const text = await readClusterSecrets(store, workstationOf(session), wanted, activity);
  try {
    await writeFile(file, text, { mode: 0o600, flag: 'wx', flush: true });
  } catch (error) {
    // A partial file could be mistaken for a complete copy of the secrets.
    if (asFullDisk(error)) await rm(file, { force: true });
    const reason = codeOf(error) === 'EEXIST' ? 'it already exists' : messageOf(error);
    const details = { hint: 'Choose another file.', cause: error };
    throw new SlipwayError(`Cannot write ${file}: ${reason}.`, details);
  }
}

/** Returns the path where the secrets are now stored. */
export async function importSecrets(
  session: Session,
  cluster: ClusterIdentity,
  file: string,
  activity: Activity,
): Promise<string> {
  const { store, id, path } = await locate(session, cluster, activity);
  const named = { path: ['secrets'], reference: { file } };
  const text = (await secretReaderOf(session, process.cwd()).read(named, activity)).trimEnd();
  if (store.idOf(text) !== id) {
    throw new SlipwayError(
      `${file} does not contain the secrets of ${cluster.name}, so nothing was imported.`,
      {
        hint: ['Use the file that ', { action: 'export-secrets' }, ' wrote for this cluster.'],
      },
    );
  }
  await keepSecrets(path, `${text}\n`);
  return path;
}

/** Tries each running control-plane node in turn. Returns where the secrets are now stored. */
export async function recoverSecrets(
  session: Session,
  cluster: ClusterIdentity,
  clientConfig: string | undefined,
  activity: Activity,
): Promise<string> {
  const { store, id, path, machines } = await locate(session, cluster, activity);
  const recover = store.recover?.bind(store);
  if (!recover) {
    throw new SlipwayError(`The machines of ${cluster.name} do not hold all of its secrets.`, {
      hint: ['Import an exported copy with ', { action: 'import-secrets' }, '.'],
    });
  }
  const controlPlanes = machines.filter(
    ({ running, record }) => running && record.role === 'control-plane' && record.secretsId === id,
  );
  if (controlPlanes.length === 0) {
    throw new SlipwayError(`${cluster.name} has no running control plane.`, {
      hint: 'Start the cluster first.',
    });
  }
  const failures = new Set<string>();
  for (const { record } of controlPlanes) {
    try {
      activity.status(`Reading the secrets from ${record.name}`);
      const text = await withLinks(session, (links) =>
        recover(links.guest(record, activity), clientConfig, activity),
      );
      if (store.idOf(text) !== id)
        throw new SlipwayError(`${record.name} has secrets that do not match its record.`);
      await keepSecrets(path, text);
      return path;
    } catch (error) {
      throwIfCancelled(activity.signal);
      if (!(error instanceof SlipwayError)) throw error;
      failures.add(describeError(error));
    }
  }
  throw new SlipwayError(
    `Slipway could not read the secrets from any control-plane node of ${cluster.name}.`,
    {
      evidence: [...failures].join('\n'),
      hint: 'Recovery needs administrator credentials that have not expired, and a network route to a control-plane node.',
    },
  );
}
