import { createHash, randomBytes } from 'node:crypto';
import { createAuthority, loadAuthority } from '../../../certificates';
import { Cluster } from '../../kubeApi/cluster';
import type { KubernetesObject } from '../../kubeApi/resources';
import { openDatabase, type Database } from '../daemons/datastore';
import type { Guest } from '../guest';
import { installedVersion } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import {
  ProgramError,
  requireRoot,
  spend,
  stopIfKilled,
  withSubcommands,
  type Process,
  type Program,
} from '../shell/process';
import { retryLater } from '../systemd';
import { cniStartedAt } from './addons';
import { loadData, readSnapshot, type ClusterData } from './clusterData';
import { checkEtcdReachable } from './etcdMembers';
import { requireNodeAbilities } from './inContainer';
import {
  hasValidAgentCertificates,
  issueAgentCertificates,
  issueServerCertificates,
  rotateCertificates,
} from './k3sCertificates';
import { checkSameSettings, readK3sConfig, taintsOf, type K3sConfig } from './k3sConfig';
import {
  checkNodeName,
  chooseAddress,
  controlPlaneLabel,
  issueServingCertificate,
  kubeletLabels,
  reachCluster,
  runControlPlane,
  runNode,
  type Membership,
} from './membership';
import { k3sSnapshotCommands } from './snapshots';

const etcdLabel = 'node-role.kubernetes.io/etcd';
const passwordFile = '/var/lib/rancher/k3s/server/cred/passwd';
const tombstoneFile = '/var/lib/rancher/k3s/server/db/etcd/tombstone';

/** The server exits, and systemd starts it again. */
function exitAsRemoved(guest: Guest | undefined): void {
  guest?.files.put(tombstoneFile, '');
  const system = guest?.system;
  if (!system?.systemd.isActive('k3s.service')) return;
  retryLater(system.process(), 5, () => {
    system.systemd.stop('k3s.service');
    if (system.systemd.fileOf('k3s.service')) void system.systemd.start('k3s.service');
  });
}

/** A server that was removed from etcd rejoins. The first server cannot, as it has no `server`. */
function clearTombstone(config: K3sConfig, { files, system }: Process): void {
  if (!files.exists(tombstoneFile)) return;
  if (!config.server)
    throw new ProgramError('tombstone file has been detected but --server is empty');
  system.guest.membership = undefined;
  files.remove(tombstoneFile);
}

function passwordIn(token: string): string {
  return token.replace(/^K10\w+::server:/, '');
}

class K3sCluster extends Cluster {
  password = randomBytes(16).toString('hex');
  /** Simulates node passwords: a node name belongs to the machine that first used it. */
  readonly nodeOwners = new Map<string, Guest>();

  constructor(
    version: string,
    authority: Cluster['authority'],
    readonly config: K3sConfig,
  ) {
    super('k3s', version, authority);
    if (config.token) this.password = passwordIn(config.token);
  }

  /** Adds the node password Secrets. After a restore, no machine has a matching password. */
  override storedBeside(objects: KubernetesObject[]): ClusterData {
    const passwords = objects
      .filter(({ kind }) => kind === 'Node')
      .map(({ metadata }) => {
        const name = `${metadata.name}.node-password.k3s`;
        return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'kube-system' } };
      });
    const { cert, key } = this.authority;
    const bootstrap = { authority: { cert, key }, password: this.password };
    return { objects: [...objects, ...passwords], bootstrap };
  }

  isTaken(name: string, guest: Guest): boolean {
    if (!this.get('Node', name)) return false;
    const owner = this.nodeOwners.get(name);
    if (owner) return owner !== guest;
    return this.get('Secret', `${name}.node-password.k3s`, 'kube-system') !== undefined;
  }

  get token(): string {
    const caHash = createHash('sha256').update(this.authority.cert).digest('hex');
    return `K10${caHash}::server:${this.password}`;
  }

  /** A controller removes a deleted Node's etcd member, and keeps the Node until it can do so. */
  override delete(object: KubernetesObject): void {
    const { name } = object.metadata;
    if (object.kind !== 'Node' || !this.etcdMembers.has(name)) return super.delete(object);
    if (this.etcdMembers.size === 1) {
      const deletionTimestamp = new Date().toISOString();
      this.put({ ...object, metadata: { ...object.metadata, deletionTimestamp } });
      return;
    }
    super.delete(object);
    this.etcdMembers.delete(name);
    exitAsRemoved(this.nodeOwners.get(name));
  }
}

function versionOf({ files }: Process): string {
  return installedVersion(files, 'k3s') ?? '';
}

function nodeName(config: K3sConfig, { system }: Process): string {
  return checkNodeName((config['node-name'] ?? system.hostname).toLowerCase());
}

/** The cluster whose data is already on the disk. */
function rememberedCluster({ system }: Process): K3sCluster | undefined {
  const cluster = system.guest.membership?.cluster;
  return cluster instanceof K3sCluster ? cluster : undefined;
}

function contactServer(config: K3sConfig, process: Process): K3sCluster {
  const { server = '', token = '' } = config;
  const cluster = reachCluster(process.system, server.slice('https://'.length));
  if (!(cluster instanceof K3sCluster))
    throw new ProgramError('failed to get CA certs: 403 Forbidden');
  if (token.startsWith('K10') && token.split('::')[0] !== cluster.token.split('::')[0]) {
    throw new ProgramError('token CA hash does not match the Cluster CA certificate hash');
  }
  if (![cluster.token, cluster.password].includes(token)) throw new ProgramError('not authorized');

  const name = nodeName(config, process);
  if (cluster.isTaken(name, process.system.guest)) {
    throw new ProgramError(
      "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match server node-passwd entry",
    );
  }
  return cluster;
}

function describeNode(cluster: K3sCluster, config: K3sConfig, process: Process): Membership {
  return {
    cluster,
    name: nodeName(config, process),
    address: chooseAddress(process.system, config['node-ip']),
    labels: kubeletLabels(config['node-label']),
    taints: taintsOf(config),
  };
}

function startNode(cluster: K3sCluster, membership: Membership, process: Process): void {
  const { system } = process;
  system.guest.membership = membership;
  cluster.nodeOwners.set(membership.name, system.guest);
  runControlPlane(process, membership);
  runNode(process, membership, {
    version: versionOf(process),
    runtime: 'containerd://2.1.5-k3s1',
    // Once a node has joined, it load-balances across all the servers by itself.
    reachesApi: () => hasValidAgentCertificates(system.files),
    networkedAt: () =>
      cluster.config['flannel-backend'] === 'none' ? cniStartedAt(cluster, system) : 0,
  });
}

function storedCluster(config: K3sConfig, database: Database | undefined): K3sCluster | undefined {
  const cluster = database?.cluster;
  if (!(cluster instanceof K3sCluster)) return undefined;
  if ([cluster.token, cluster.password].includes(config.token ?? '')) return cluster;
  throw new ProgramError('bootstrap data already found and encrypted with different token');
}

async function restoredCluster(
  data: ClusterData,
  config: K3sConfig,
  process: Process,
): Promise<K3sCluster> {
  const { bootstrap } = data;
  if (bootstrap && bootstrap.password !== passwordIn(config.token ?? ''))
    throw new ProgramError('bootstrap data already found and encrypted with different token');
  if (process.files.exists(passwordFile))
    throw new ProgramError(`${passwordFile} newer than datastore and could cause a cluster outage`);
  const authority = await (bootstrap
    ? loadAuthority(bootstrap.authority)
    : createAuthority('CN=k3s-server-ca'));
  const cluster = new K3sCluster(versionOf(process), authority, config);
  loadData(cluster, data);
  return cluster;
}

/** `--cluster-reset` makes this server the only etcd member, and then exits. */
async function resetCluster(args: string[], process: Process): Promise<void> {
  const flags = parseFlags(args, ['cluster-reset', 'cluster-reset-restore-path=', 'etcd-s3']);
  const { system, files } = process;
  const config = begin([], process);
  if (config.server) throw new ProgramError('cannot perform cluster-reset while server URL is set');
  if (system.systemd.isActive('k3s.service')) throw new ProgramError('address already in use');
  const data = readSnapshot(files.read(flags.value('cluster-reset-restore-path') ?? ''));
  const cluster = await restoredCluster(data, config, process);
  system.guest.membership = describeNode(cluster, config, process);
  files.put(passwordFile, cluster.password, { mode: 0o600 });
}

async function clusterForServer(
  config: K3sConfig,
  database: Database | undefined,
  process: Process,
): Promise<K3sCluster> {
  if (database?.restored)
    database.cluster ??= await restoredCluster(database.restored, config, process);
  const cluster = config.server ? contactServer(config, process) : storedCluster(config, database);
  if (!cluster) {
    const authority = await createAuthority('CN=k3s-server-ca');
    const founded = new K3sCluster(versionOf(process), authority, config);
    if (database) database.cluster = founded;
    return founded;
  }
  const hasEtcd = cluster.config['cluster-init'] && !cluster.config['datastore-endpoint'];
  if (database ? database.cluster !== cluster : !hasEtcd) throw new ProgramError('etcd disabled');
  checkSameSettings(cluster.config, config, process);
  if (hasEtcd) checkEtcdReachable(cluster, process.system);
  return cluster;
}

function begin(args: string[], process: Process): K3sConfig {
  parseFlags(args);
  requireRoot(process, 'k3s must be run as root');
  process.stderr(`level=info msg="Starting k3s ${versionOf(process)}"\n`);
  requireNodeAbilities(process.system);
  return readK3sConfig(process.files);
}

const server: Program = async (args, process) => {
  if (args.includes('--cluster-reset')) return resetCluster(args, process);
  const config = begin(args, process);
  clearTombstone(config, process);
  const endpoint = config['datastore-endpoint'];
  const database = endpoint ? openDatabase(endpoint, process) : undefined;
  const remembered = process.files.exists(passwordFile) ? rememberedCluster(process) : undefined;
  const cluster = remembered ?? (await clusterForServer(config, database, process));
  // Joining servers are compared with the first server's current setting.
  if (!config.server) cluster.config['disable-network-policy'] = config['disable-network-policy'];
  const node = describeNode(cluster, config, process);
  const names = ['localhost', '127.0.0.1', node.name, node.address, ...config['tls-san']];
  const serving = await issueServingCertificate(cluster, names);
  await spend(process, 'k3sServerStart');

  await issueServerCertificates(cluster, process.files);
  await stopIfKilled(process);
  process.files.put('/var/lib/rancher/k3s/server/token', `${cluster.token}\n`, { mode: 0o600 });
  process.files.put(passwordFile, cluster.password, { mode: 0o600 });
  const hasEtcd = !database && (config['cluster-init'] || config.server);
  const labels = {
    ...node.labels,
    [controlPlaneLabel]: 'true',
    ...(hasEtcd && { [etcdLabel]: 'true' }),
  };
  const reachesDatastore = database && (() => database.isUp());
  startNode(cluster, { ...node, labels, serving, reachesDatastore }, process);
  process.stderr('level=info msg="k3s is up and running"\n');
};

/** A rejected agent does not exit. It retries forever. */
async function awaitServer(config: K3sConfig, process: Process): Promise<K3sCluster> {
  for (;;) {
    try {
      return contactServer(config, process);
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      const message = `Waiting to retrieve agent configuration; server is not ready: ${error.message}`;
      process.stderr(`level=info msg="${message}"\n`);
      await new Promise<void>((resolve) => retryLater(process, 5, resolve));
    }
  }
}

/** The agent's previous cluster, or undefined if a restored copy now responds in its place. */
function agentsCluster(server: string, process: Process): K3sCluster | undefined {
  const remembered = rememberedCluster(process);
  try {
    const reached = reachCluster(process.system, server.slice('https://'.length));
    const isRestored =
      reached !== remembered && reached.authority.cert === remembered?.authority.cert;
    return isRestored ? undefined : remembered;
  } catch (error) {
    if (error instanceof ProgramError) return remembered;
    throw error;
  }
}

const agent: Program = async (args, process) => {
  const config = begin(args, process);
  if (!config.token) throw new ProgramError('--token is required');
  if (!config.server) throw new ProgramError('--server is required');
  const cluster = agentsCluster(config.server, process) ?? (await awaitServer(config, process));
  const node = describeNode(cluster, config, process);
  await issueAgentCertificates(cluster, process.files);
  await spend(process, 'k3sAgentStart');
  startNode(cluster, node, process);
  process.stderr('level=info msg="k3s agent is up and running"\n');
};

export const k3s = withSubcommands({
  server,
  agent,
  ...k3sSnapshotCommands,
  'certificate rotate': rotateCertificates,
  '--version': (_args, process) => process.stdout(`k3s version ${versionOf(process)}\n`),
});
