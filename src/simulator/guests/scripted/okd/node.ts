/** What an OKD machine does once Ignition has set it up. */
import { setMaxListeners } from 'node:events';
import { loadAuthority } from '../../../certificates';
import { resolveName } from '../daemons/nameServer';
import { connect, isOnline } from '../network';
import { apiPort, controlPlaneLabel, issueServingCertificate } from '../nodes/membership';
import {
  runControlPlane,
  runNode,
  servingControlPlanes,
  type Membership,
} from '../nodes/membership';
import { ProgramError, spend } from '../shell/process';
import type { System } from '../system';
import { executableOf } from '../shell/execute';
import { OkdCluster, type Assets, type Ticket } from './cluster';
import { logTo, persist } from './journal';
import { reportEtcd } from './operators';
import { isApproved, requestCertificate } from './requests';

const bootstrapMember = 'etcd-bootstrap';
const workerLabel = 'node-role.kubernetes.io/worker';

function insist(holds: unknown, otherwise: string): void {
  if (!holds) throw new ProgramError(otherwise);
}

/** The certificate covers the API's DNS names, but no IP address. */
function servingFor(cluster: OkdCluster): Promise<Membership['serving']> {
  const { zone } = cluster.assets;
  return issueServingCertificate(cluster, [`api.${zone}`, `api-int.${zone}`]);
}

function apiBehindBalancer(system: System, zone: string): Membership | undefined {
  return connect(system, resolveName(system, `api-int.${zone}`), apiPort).api;
}

async function pullImages(system: System, log: (message: string) => void): Promise<void> {
  await persist(system, log, () => insist(isOnline(system), 'pinging container registry quay.io'));
  await spend(system.process(), 'okdImagePull');
}

async function foundCluster(system: System, assets: Assets): Promise<Membership> {
  const authority = await loadAuthority(assets.authority);
  const cluster = new OkdCluster(assets, authority, system.world.clock);
  await cluster.renewConfigServer(await loadAuthority(assets.configAuthority));
  const serving = await servingFor(cluster);
  return { cluster, name: bootstrapMember, address: '', labels: {}, taints: [], serving };
}

export async function runBootstrap(system: System, assets: Assets): Promise<void> {
  const log = logTo(system, 'bootkube');
  logTo(system, 'release-image')(`Pulling the release ${assets.version}...`);
  await pullImages(system, log);
  const membership = (system.guest.membership ??= await foundCluster(system, assets));
  const cluster = membership.cluster as OkdCluster;
  if (cluster.get('ConfigMap', 'bootstrap', 'kube-system')) return;

  const done = new AbortController();
  const lifetime = AbortSignal.any([system.process().lifetime, done.signal]);
  setMaxListeners(0, lifetime);
  const process = { ...system.process(), lifetime };
  log('Starting temporary bootstrap control plane...');
  runControlPlane(process, membership);
  cluster.serveConfigs(process, ['master']);
  await persist(system, log, () => {
    const { length } = cluster.readyKubelets();
    insist(
      length >= assets.controlPlanes,
      `${length} of ${assets.controlPlanes} masters are ready`,
    );
  });
  await spend(process, 'okdBootstrap');
  await persist(system, log, () => {
    const api = apiBehindBalancer(system, assets.zone);
    insist(api && api !== membership, 'Waiting for api-int to lead to a master');
  });

  cluster.etcdMembers.delete(bootstrapMember);
  done.abort();
  const metadata = { name: 'bootstrap', namespace: 'kube-system' };
  cluster.put({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { status: 'complete' } });
  reportEtcd(cluster, true);
  cluster.changingSince = Date.now();
  log('bootkube.service complete');
}

/** The bootstrap machine approves CSRs while it runs. Nothing approves them automatically later. */
async function join(system: System, { zone, role, token }: Ticket): Promise<Membership> {
  const firstBoot = logTo(system, 'machine-config-daemon-firstboot');
  firstBoot('Starting Machine Config Daemon Firstboot...');
  await pullImages(system, firstBoot);
  firstBoot('Stopped Machine Config Daemon Firstboot.');

  const log = logTo(system, 'kubelet');
  const cluster = await persist(system, log, () => {
    const found = apiBehindBalancer(system, zone)?.cluster;
    if (found instanceof OkdCluster && found.token === token) return found;
    throw new ProgramError('x509: certificate signed by unknown authority');
  });
  const [name, address = ''] = [system.hostname, system.addresses[0]];
  const request = await requestCertificate(cluster, { node: name });
  await persist(system, log, () =>
    insist(
      cluster.etcdMembers.has(bootstrapMember) || isApproved(cluster, request),
      `csr ${request} is not approved yet`,
    ),
  );
  await requestCertificate(cluster, { node: name, address });
  if (role === 'worker')
    return { cluster, name, address, labels: { [workerLabel]: '' }, taints: [] };
  const { mastersSchedulable } = cluster.assets;
  return {
    cluster,
    name,
    address,
    labels: { [controlPlaneLabel]: '', ...(mastersSchedulable && { [workerLabel]: '' }) },
    taints: mastersSchedulable
      ? []
      : [{ key: 'node-role.kubernetes.io/master', effect: 'NoSchedule' }],
    serving: await servingFor(cluster),
  };
}

function ingressFault(system: System, cluster: OkdCluster): string | undefined {
  const { zone, controlPlanes } = cluster.assets;
  const routers = cluster.readyKubelets().filter(({ labels }) => workerLabel in labels);
  if (routers.length < Math.min(controlPlanes, 2)) return 'Some router pods are not scheduled.';
  try {
    for (const port of [80, 443]) connect(system, resolveName(system, `canary.apps.${zone}`), port);
    return undefined;
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    return `Canary route checks are failing: ${error.message}`;
  }
}

export async function runOkdNode(system: System, ticket: Ticket): Promise<void> {
  const process = system.process();
  const membership = (system.guest.membership ??= await join(system, ticket));
  const cluster = membership.cluster as OkdCluster;
  runControlPlane(process, membership);
  if (membership.serving) {
    const script = 'cluster-backup.sh';
    system.files.put(`/usr/local/bin/${script}`, executableOf(script), { mode: 0o755 });
  }
  if (membership.serving) cluster.serveConfigs(process, ['master', 'worker']);
  if (membership.serving) cluster.ingressFault = () => ingressFault(system, cluster);
  for (const port of workerLabel in membership.labels ? [80, 443] : []) {
    system.listen(port, process, { accept: (socket) => socket.destroy() });
  }
  runNode(process, membership, {
    version: cluster.version,
    runtime: 'cri-o://1.36.1',
    os: { osImage: 'CentOS Stream CoreOS 10', kernelVersion: '6.12.0-142.el10.x86_64' },
    reachesApi: () => cluster.hasQuorum && servingControlPlanes(cluster, system.world).length > 0,
    networkedAt: () => 0,
  });
}
