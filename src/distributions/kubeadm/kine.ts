/** kine speaks etcd's protocol to the API server, and keeps the data in PostgreSQL. */
import type { Preparation } from '../../machines/preparation';
import type { Shell } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import { datastoreKind, KINE_LIMITS, trustDatastore } from '../../services/datastore';
import type { Architecture, ClusterSpec, RawConfig } from '../../spec/model';
import type { Activity } from '../../support/activity';
import type { Cluster, PlannedCluster } from '../distribution';

const RELEASE = 'https://github.com/k3s-io/kine/releases/download/v0.16.4';
const PROGRAM = '/usr/local/bin/kine';
export const KINE_SETTINGS = '/etc/slipway/kine.env';
const UNIT = '/etc/systemd/system/kine.service';
const SOCKET_FOLDER = '/run/kine';
const SOCKET = `${SOCKET_FOLDER}/kine.sock`;
const LOOPBACK = '127.0.0.1:2379';

/** The feature of a cluster whose kine listens on a socket that only root can open. */
export const KINE_SOCKET = 'kine-socket';

/** All control planes share the API server's settings, so a cluster keeps its original choice. */
function hasSocket({ features }: PlannedCluster): boolean {
  return features?.includes(KINE_SOCKET) ?? false;
}

// The API server mounts this folder, and would not see it if it were recreated.
const socketFolder = `RuntimeDirectory=kine
RuntimeDirectoryMode=0700
RuntimeDirectoryPreserve=yes
`;

// By default, kine and its metrics are open to the whole network without authentication.
function unitOf(cluster: PlannedCluster): string {
  const [address, folder] = hasSocket(cluster)
    ? [`unix://${SOCKET}`, socketFolder]
    : [LOOPBACK, ''];
  return `[Unit]
Description=kine
Wants=network-online.target
After=network-online.target
Before=kubelet.service

[Service]
EnvironmentFile=${KINE_SETTINGS}
ExecStart=${PROGRAM} --listen-address ${address} --metrics-bind-address 0
Restart=always
RestartSec=2
${folder}
[Install]
WantedBy=multi-user.target
`;
}

export function kineFeaturesOf(spec: ClusterSpec): string[] {
  return datastoreKind(spec) ? [KINE_SOCKET] : [];
}

export async function readKineFeatures(shell: Shell): Promise<string[]> {
  const unit = (await shell.exists(UNIT)) ? await shell.readFile(UNIT) : '';
  return unit.includes(SOCKET) ? [KINE_SOCKET] : [];
}

/** The part of kubeadm's ClusterConfiguration that points the API server at kine. */
export function kineConfiguration(cluster: PlannedCluster): RawConfig {
  if (!datastoreKind(cluster.spec)) return {};
  if (!hasSocket(cluster)) return { etcd: { external: { endpoints: [`http://${LOOPBACK}`] } } };
  const volume = { name: 'kine', hostPath: SOCKET_FOLDER, mountPath: SOCKET_FOLDER };
  return {
    etcd: { external: { endpoints: [`unix://${SOCKET}`] } },
    apiServer: { extraVolumes: [{ ...volume, pathType: 'Directory' }] },
  };
}

export function kinePreparation(cluster: PlannedCluster, arch: Architecture): Partial<Preparation> {
  const program = {
    release: RELEASE,
    asset: `kine-${arch}`,
    sums: `sha256sum-${arch}.txt`,
    path: PROGRAM,
  };
  return {
    files: [{ path: UNIT, content: unitOf(cluster), mode: '0644' }],
    programs: [program],
  };
}

/** Does nothing if the cluster has no datastore. */
export async function startKine(cluster: Cluster, shell: Shell, activity: Activity): Promise<void> {
  const { datastore } = cluster;
  if (!datastore) return;
  await trustDatastore(shell, datastore);
  const settings = [`KINE_ENDPOINT='${datastore.url}'`, ...KINE_LIMITS];
  await shell.writeFile({ path: KINE_SETTINGS, content: `${settings.join('\n')}\n`, mode: '0600' });
  // kine listens only once it has reached the database.
  const query = hasSocket(cluster) ? ['-Hlxn', 'src', SOCKET] : ['-Hltn', 'src', LOOPBACK];
  const listens = async (): Promise<boolean> => (await shell.run(['ss', ...query])).trim() !== '';
  await startUnit(shell, 'kine', activity, { works: listens });
}
