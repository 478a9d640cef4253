import type { Distribution } from '../../distributions/distribution';
import { apiUrl } from '../../distributions/endpoint';
import { KubernetesApi } from '../../kubernetes/api';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import { connectHost, hostUser } from '../../machines/access/hostSsh';
import { connectMachine } from '../../machines/access/machineSsh';
import { AgentShell, containerShell } from '../../machines/access/proxmoxShell';
import type { Session } from '../../machines/access/session';
import type { OwnedGuest } from '../../machines/owned';
import { addressOf, type MachineRecord } from '../../machines/record';
import { Shell } from '../../machines/shell';
import { SshTransport } from '../../machines/sshTransport';
import type { GuestHandle, Workstation } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { workstationOf } from './tools';

/** The open connections to a cluster's machines, their hosts and its API. */
export class GuestLinks {
  private readonly transports = new Map<string, SshTransport>();
  private readonly apis: KubernetesApi[] = [];

  readonly workstation: Workstation;

  constructor(private readonly session: Session) {
    this.workstation = workstationOf(session);
  }

  /** A shell on one of our machines, checked against the host key in its record. */
  shell(record: MachineRecord, activity: Activity): Shell {
    const { name, address, ssh } = record;
    const transport = this.transport(
      `${name} ${address} ${ssh?.hostKey}`,
      ssh?.user ?? '',
      (signal) => connectMachine(this.session, record, signal),
    );
    return new Shell(name, transport, activity);
  }

  /** A shell through the guest agent or the host, for a machine that refuses our SSH keys. */
  async shellThroughProxmox(guest: OwnedGuest, activity: Activity): Promise<Shell> {
    if (guest.ref.type === 'qemu') return new AgentShell(this.session.client, guest, activity);
    return containerShell(this.hostShell(guest.ref.host, activity), guest, activity);
  }

  guest(record: MachineRecord, activity: Activity): GuestHandle {
    return { record, shell: this.shell(record, activity), workstation: this.workstation };
  }

  /** A root shell on a Proxmox host. */
  hostShell(host: string, activity: Activity): Shell {
    const { session } = this;
    const transport = this.transport(host, hostUser(session), (signal) =>
      connectHost(session, host, signal),
    );
    return new Shell(host, transport, activity);
  }

  /** Reads the admin credentials from a control plane, and points them to that control plane. */
  async access(
    distribution: Distribution,
    controlPlane: MachineRecord,
    activity: Activity,
  ): Promise<ClusterAccess> {
    const access = await distribution.readAccess(this.guest(controlPlane, activity), activity);
    return { ...access, server: apiUrl(addressOf(controlPlane)) };
  }

  /** Like `access`, for when the control plane refuses this computer's SSH keys. */
  async accessThroughProxmox(
    distribution: Distribution,
    controlPlane: OwnedGuest,
    activity: Activity,
  ): Promise<ClusterAccess> {
    const { record } = controlPlane;
    const shell = await this.shellThroughProxmox(controlPlane, activity);
    const guest = { record, shell, workstation: this.workstation };
    const access = await distribution.readAccess(guest, activity);
    return { ...access, server: apiUrl(addressOf(record)) };
  }

  api(access: ClusterAccess): KubernetesApi {
    const api = new KubernetesApi(access, this.session.guestDialer);
    this.apis.push(api);
    return api;
  }

  async close(): Promise<void> {
    await Promise.all([...this.transports.values(), ...this.apis].map((link) => link.close()));
  }

  private transport(
    key: string,
    ...login: ConstructorParameters<typeof SshTransport>
  ): SshTransport {
    const transport = this.transports.get(key) ?? new SshTransport(...login);
    this.transports.set(key, transport);
    return transport;
  }
}

export function withLinks<T>(
  session: Session,
  work: (links: GuestLinks) => Promise<T>,
): Promise<T> {
  const links = new GuestLinks(session);
  return work(links).finally(() => links.close());
}
