/** k3s's own procedure: `--cluster-reset` on one server, and an empty database on the others. */
import { DATA_TIME, setAside, SNAPSHOT_FILE, withSnapshot } from '../../machines/restoreFiles';
import { pointName } from '../../machines/hostsFile';
import { trustDatastore } from '../../services/datastore';
import { SlipwayError } from '../../support/errors';
import { apiName } from '../endpoint';
import { fileInKeys } from '../keysTar';
import type { RestoreMethod } from '../restoreMethod';
import { featuresIn, restoringConfig } from './config';
import { serviceName } from './descriptor';
import { concealToken, CONFIG, SERVER_FOLDER, startWith, TOKEN } from './service';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const WITHOUT_POLICIES = { 'disable-network-policy': true };
// Without `etcd-s3=false`, a server that uploads its own snapshots would look for this one there.
const CLUSTER_RESET = [
  ...['k3s', 'server', '--cluster-reset'],
  ...[`--cluster-reset-restore-path=${SNAPSHOT_FILE}`, '--etcd-s3=false'],
];

export const k3sRestore: RestoreMethod = {
  // A token starts with the hash of the cluster's CA. An agent has its token in its config.
  async identityOn({ shell, record }) {
    const path = record.role === 'control-plane' ? TOKEN : CONFIG;
    const hash = /K10([0-9a-f]+)::/.exec(await shell.readFile(path))?.[1];
    if (hash) return hash;
    throw new SlipwayError(`${path} on ${shell.machine} has no k3s token.`);
  },

  featuresFor: (_spec, keys) => featuresIn(fileInKeys(keys, CONFIG).toString()),

  async reset({ node: { shell, record }, keepIn }) {
    const unit = serviceName(record.role);
    await shell.run(['systemctl', 'disable', unit]);
    await shell.run(['systemctl', 'stop', unit]);
    if (record.role !== 'control-plane') return;
    // k3s refuses to start if its key files are newer than the keys in its datastore.
    for (const name of ['db', 'tls', 'cred', 'token'])
      await setAside(shell, `${SERVER_FOLDER}/${name}`, keepIn);
  },

  async init({ cluster, node, keys, snapshot, mayHaveMoved, correctObjects, activity }) {
    const { shell, machine } = node;
    const token = fileInKeys(keys, TOKEN).toString().trim();
    concealToken(token, activity);
    if (cluster.datastore) await trustDatastore(shell, cluster.datastore);
    await pointName(shell, apiName(cluster), cluster.apiAddress);
    const config = restoringConfig(cluster, machine, token);
    if (snapshot) {
      await shell.writeFile({ path: CONFIG, content: config, mode: '0600' });
      activity.status(`Restoring etcd on ${machine.name}`);
      await withSnapshot(shell, snapshot(), async () => {
        const hint = "See k3s's output. Fix the cause, then run the same command again.";
        await shell.run(CLUSTER_RESET, { timeoutMs: DATA_TIME, logOutput: true, hint });
      });
    }
    // The network policy controller makes k3s exit if the Node's address is not on the machine.
    const first = mayHaveMoved
      ? restoringConfig(cluster, machine, token, WITHOUT_POLICIES)
      : config;
    await startWith(node, first, activity);
    await correctObjects();
    if (first !== config) await startWith(node, config, activity);
  },

  // k3s ties a node name to the password of the machine that first used the name.
  async releaseNames(api, names, signal) {
    for (const name of names)
      await api.deleteIfPresent(`${SECRETS}/${name}.node-password.k3s`, signal);
  },
};
