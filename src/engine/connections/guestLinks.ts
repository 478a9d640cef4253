import type { Distribution } from '../../distributions/distribution';
import { apiUrl } from '../../distributions/endpoint';
import { KubernetesApi } from '../../kubernetes/api';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import { readSshKey } from '../../machines/access/home';
import { connectHost, hostUser } from '../../machines/access/hostSsh';
import type { Session } from '../../machines/access/session';
import { addressOf, type MachineRecord } from '../../machines/record';
import { Shell } from '../../machines/shell';
import { SshTransport } from '../../machines/sshTransport';
import type { GuestHandle, Workstation } from '../../machines/system';
import { connectSsh, SshAuthenticationError, type SshSession } from '../../net/ssh';
import type { SshOptions } from '../../net/sshLink';
import { resolveSshServer } from '../../net/sshServer';
import { withUserKeys } from '../../net/userKeys';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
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
    const { settings, guestDialer: dialer } = this.session;
    const transport = this.transport(
      `${name} ${address} ${ssh?.hostKey}`,
      ssh?.user ?? '',
      async (signal) => {
        if (!ssh)
          throw new SlipwayError(`${name} has no SSH login.`, {
            hint: 'Apply its spec to finish setting it up.',
          });
        const privateKeys = [(await readSshKey(settings.home)) ?? []].flat();
        const login = { user: ssh.user, privateKeys, agentSocket: settings.route.agentSocket };
        const options = {
          dialer,
          host: addressOf(record),
          hostKeys: [ssh.hostKey],
          ...login,
          signal,
        };
        return connectSsh(options).catch((error: unknown) => {
          if (!(error instanceof SshAuthenticationError)) throw error;
          return this.connectAsUser(record, options);
        });
      },
    );
    return new Shell(name, transport, activity);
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

  /** The administrator's credentials from a control plane, aimed at that control plane. */
  async access(
    distribution: Distribution,
    controlPlane: MachineRecord,
    activity: Activity,
  ): Promise<ClusterAccess> {
    const access = await distribution.readAccess(this.guest(controlPlane, activity), activity);
    return { ...access, server: apiUrl(addressOf(controlPlane)) };
  }

  api(access: ClusterAccess): KubernetesApi {
    const api = new KubernetesApi(access, this.session.guestDialer);
    this.apis.push(api);
    return api;
  }

  async close(): Promise<void> {
    await Promise.all([...this.transports.values(), ...this.apis].map((link) => link.close()));
  }

  /** On another computer, the user's own keys get in if `ssh.authorizedKeys` lists one. */
  private async connectAsUser(record: MachineRecord, options: SshOptions): Promise<SshSession> {
    const { route } = this.session.settings;
    const { keyFiles, agentSocket } = await resolveSshServer(
      { host: options.host, port: 22, user: options.user },
      route,
    );
    // A machine in its first boot turns every key away, which is no reason to ask for a passphrase.
    const asking = record.stage === 'created' ? { ...route, askPassphrase: undefined } : route;
    return withUserKeys(keyFiles, asking, (privateKeys) =>
      connectSsh({ ...options, privateKeys, agentSocket }),
    );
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
