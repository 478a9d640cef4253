/** Moves a cluster's kept secrets between computers, or reads them back from the cluster. */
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

/** For a front end that has opened a spec. Nothing is read until an operation needs it. */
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
      `No machine of ${cluster.name} has secrets that are kept on a computer.`,
      {
        hint: 'Only Talos and OKD clusters have them, once they are applied.',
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
    // Part of the secrets would pass for a copy of them.
    if (asFullDisk(error)) await rm(file, { force: true });
    const reason = codeOf(error) === 'EEXIST' ? 'it exists already' : messageOf(error);
    const details = { hint: 'Name another file.', cause: error };
    throw new SlipwayError(`Cannot write ${file}: ${reason}.`, details);
  }
}

/** Returns where they are kept now. */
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
      `${file} does not hold the secrets of ${cluster.name}, so nothing was imported.`,
      {
        hint: ['Use the file that ', { action: 'export-secrets' }, ' wrote for this cluster.'],
      },
    );
  }
  await keepSecrets(path, `${text}\n`);
  return path;
}

/** Asks the running control planes in turn. Returns where the secrets are kept now. */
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
      hint: ['Bring back an exported copy with ', { action: 'import-secrets' }, '.'],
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
        throw new SlipwayError(`${record.name} has other secrets than it was given.`);
      await keepSecrets(path, text);
      return path;
    } catch (error) {
      throwIfCancelled(activity.signal);
      if (!(error instanceof SlipwayError)) throw error;
      failures.add(describeError(error));
    }
  }
  throw new SlipwayError(`No control plane of ${cluster.name} gave its secrets.`, {
    evidence: [...failures].join('\n'),
    hint: "It takes an administrator's credentials that have not expired, and a route to a control plane.",
  });
}
