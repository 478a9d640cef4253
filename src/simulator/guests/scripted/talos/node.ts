/** A configured Talos machine. It waits to be bootstrapped, or for its cluster to respond. */
import { setTimeout } from 'node:timers/promises';
import { loadAuthority, type CertificateAuthority } from '../../../certificates';
import { Cluster } from '../../kubeApi/cluster';
import { adminKubeconfig } from '../../kubeApi/server';
import { isOnline } from '../network';
import { cniStartedAt } from '../nodes/addons';
import { etcdSnapshot, loadData, readSnapshot } from '../nodes/clusterData';
import {
  controlPlaneLabel,
  issueServingCertificate,
  reachCluster,
  runControlPlane,
  runNode,
  servingControlPlanes,
  type Membership,
} from '../nodes/membership';
import { localEtcd } from '../nodes/snapshots';
import { ProgramError, spend, stopIfKilled, type Process } from '../shell/process';
import type { System } from '../system';
import { rpcError, serveTalosApi } from './api';
import { configCommands } from './applyConfig';
import { changeCommands } from './changes';
import type { MachineConfig } from './config';

const retryIntervalMs = 50;

class TalosCluster extends Cluster {
  constructor(
    version: string,
    authority: CertificateAuthority,
    /** The CA that signs the workers' Talos API certificates. */
    readonly machineAuthority: CertificateAuthority,
    readonly founder: MachineConfig,
  ) {
    super('talos', version, authority);
  }

  admits({ machine, cluster }: MachineConfig): boolean {
    return (
      machine.token === this.founder.machine.token &&
      machine.ca.cert === this.machineAuthority.cert &&
      cluster.token === this.founder.cluster.token &&
      cluster.ca.cert === this.authority.cert
    );
  }
}

export class TalosNode {
  private readonly process: Process;
  private readonly isControlPlane: boolean;
  private readonly endpoint: URL;
  private readonly kubernetesVersion: string;

  constructor(
    private readonly system: System,
    private readonly config: MachineConfig,
    private readonly release: { version: string; kernel: string },
    private readonly log: (message: string) => void,
  ) {
    this.process = system.process();
    this.isControlPlane = config.machine.type === 'controlplane';
    this.endpoint = new URL(config.cluster.controlPlane.endpoint);
    this.kubernetesVersion = config.machine.kubelet.image.replace(/.*:/, '');
  }

  /** A worker has no CA key, so its Talos API starts only after it finds its cluster. */
  async start(): Promise<void> {
    const { guest } = this.system;
    if (this.isControlPlane) await this.serveApi(await loadAuthority(this.config.machine.ca));
    const cluster = await this.findCluster();
    if (!this.isControlPlane) await this.serveApi(cluster.machineAuthority);
    guest.membership ??= await this.membershipIn(cluster);
    await spend(this.process, 'talosStart');
    this.runKubernetes(cluster, guest.membership);
    this.log(`boot sequence: done: ${this.system.uptimeSeconds.toFixed(3)}s`);
    if (!this.isControlPlane) void this.followRestore(cluster);
  }

  /** If its control plane is down at boot, a worker joins any cluster that accepts its secrets. */
  private async followRestore(remembered: TalosCluster): Promise<void> {
    const { guest, world } = this.system;
    while (servingControlPlanes(remembered, world).length === 0) {
      const cluster = this.tryToReach();
      if (cluster instanceof TalosCluster) {
        guest.talosCluster = cluster;
        guest.membership = await this.membershipIn(cluster);
        return this.runKubernetes(cluster, guest.membership);
      }
      await setTimeout(retryIntervalMs, undefined, { ref: false });
      await stopIfKilled(this.process);
    }
  }

  private tryToReach(): TalosCluster | ProgramError {
    try {
      const cluster = reachCluster(this.system, this.endpoint.host);
      if (cluster instanceof TalosCluster && cluster.admits(this.config)) return cluster;
      return new ProgramError('x509: certificate signed by unknown authority');
    } catch (error) {
      if (error instanceof ProgramError) return error;
      throw error;
    }
  }

  private async serveApi(authority: CertificateAuthority): Promise<void> {
    await serveTalosApi(this.system, authority, {
      ...changeCommands(this.system, this.release.version),
      ...configCommands(this.system, this.config, this.release.version),
      version: () => this.release.version,
      bootstrap: (snapshot) => this.bootstrap(snapshot),
      kubeconfig: () => this.kubeconfig(),
      snapshot: () => this.snapshot(),
      dmesg: () =>
        this.system.kernelLog
          .map(({ at, message }) => `user: warning: [${at.toISOString()}]: ${message}\n`)
          .join(''),
    });
    this.log('service[apid](Running): Health check successful');
  }

  private async findCluster(): Promise<TalosCluster> {
    const { system } = this;
    for (let lastReason = ''; !system.guest.talosCluster;) {
      const found = this.tryToReach();
      if (found instanceof TalosCluster) return (system.guest.talosCluster = found);
      if (found.message !== lastReason) this.log(`waiting to join the cluster: ${found.message}`);
      lastReason = found.message;
      await setTimeout(retryIntervalMs, undefined, { ref: false });
      await stopIfKilled(this.process);
    }
    return system.guest.talosCluster as TalosCluster;
  }

  private requireControlPlane(command: string): void {
    if (this.isControlPlane) return;
    throw rpcError('Unimplemented', `${command} is only available on control plane nodes`);
  }

  /** On a second control-plane node that has not joined yet, this creates a second cluster. */
  private async bootstrap(snapshot: string): Promise<string> {
    const { config, system } = this;
    this.requireControlPlane('bootstrap');
    this.log('bootstrap request received');
    if (!isOnline(system)) throw rpcError('FailedPrecondition', 'time is not in sync yet');
    const authority = await loadAuthority(config.cluster.ca);
    const machines = await loadAuthority(config.machine.ca);
    if (system.guest.talosCluster) {
      throw rpcError('AlreadyExists', 'etcd data directory is not empty');
    }
    const cluster = new TalosCluster(this.kubernetesVersion, authority, machines, config);
    if (snapshot) loadData(cluster, readSnapshot(Buffer.from(snapshot, 'base64')));
    system.guest.talosCluster = cluster;
    return '';
  }

  private snapshot(): string {
    this.requireControlPlane('etcd snapshot');
    const cluster = localEtcd(this.process);
    if (!cluster) throw rpcError('Unavailable', 'etcd is not running');
    return etcdSnapshot(cluster).toString('base64');
  }

  private async kubeconfig(): Promise<string> {
    this.requireControlPlane('kubeconfig');
    const { clusterName, ca } = this.config.cluster;
    const user = `admin@${clusterName}`;
    const names = { cluster: clusterName, user, context: user };
    return adminKubeconfig({ authority: await loadAuthority(ca) }, this.endpoint.origin, names);
  }

  private async membershipIn(cluster: TalosCluster): Promise<Membership> {
    const { machine, HostnameConfig, Layer2VIPConfig, cluster: settings } = this.config;
    const { addresses, links } = this.system;
    const [address = ''] = addresses;
    const hostname = HostnameConfig[0]?.hostname ?? `talos-${address.replaceAll('.', '-')}`;
    const name = machine.kubelet.registerWithFQDN ? hostname : hostname.replace(/\..*/, '');
    const taints = machine.kubelet.extraConfig?.registerWithTaints ?? [];
    if (!this.isControlPlane) return { cluster, name, address, labels: machine.nodeLabels, taints };

    const names = [this.endpoint.hostname, ...addresses, ...(settings.apiServer?.certSANs ?? [])];
    const reserved = { key: controlPlaneLabel, effect: 'NoSchedule' };
    return {
      cluster,
      name,
      address,
      labels: { ...machine.nodeLabels, [controlPlaneLabel]: '' },
      taints: settings.allowSchedulingOnControlPlanes ? taints : [...taints, reserved],
      serving: await issueServingCertificate(cluster, ['localhost', ...names]),
      floatingAddress: Layer2VIPConfig.find(({ link }) => links.some(({ name }) => name === link))
        ?.name,
    };
  }

  private runKubernetes(cluster: TalosCluster, membership: Membership): void {
    const { system, process, release } = this;
    const hasFlannel = (cluster.founder.cluster.network.cni?.name ?? 'flannel') === 'flannel';
    runControlPlane(process, membership);
    runNode(process, membership, {
      version: this.kubernetesVersion,
      runtime: 'containerd://2.1.6',
      os: { osImage: `Talos (${release.version})`, kernelVersion: release.kernel },
      // KubePrism routes to any control-plane node that is up.
      reachesApi: () => cluster.hasQuorum && servingControlPlanes(cluster, system.world).length > 0,
      networkedAt: () => (hasFlannel ? 0 : cniStartedAt(cluster, system)),
    });
    this.log('service[kubelet](Running): Health check successful');
  }
}
