import { randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import {
  createAuthority,
  type Certificate,
  type CertificateAuthority,
} from '../../../certificates';
import type { Clock } from '../../../clock';
import { kubernetesOf } from '../../../okdReleases';
import { Cluster } from '../../kubeApi/cluster';
import type { ApiRequest, ApiResponse } from '../../kubeApi/messages';
import type { Process } from '../shell/process';
import type { Listener } from '../system';
import { configPort, fileEntry, loginSection, pointerConfig, type Role } from './ignition';
import { defineKinds, reconcile, reportEtcd } from './operators';
import { serveApproval } from './requests';

/** Represents everything that the installer gives the bootstrap machine. */
export const assetsFile = '/opt/openshift/assets.json';
/** Represents the kubelet's bootstrap credentials, which only the config server provides. */
export const ticketFile = '/etc/kubernetes/kubeconfig';

export interface Assets {
  version: string;
  zone: string;
  controlPlanes: number;
  mastersSchedulable: boolean;
  sshKeys: string[];
  authority: Certificate;
  configAuthority: Certificate;
}

export interface Ticket {
  zone: string;
  role: Role;
  token: string;
}

export class OkdCluster extends Cluster {
  readonly token = randomUUID();
  release: string;
  /** When the operators began to install or upgrade, and whether they have finished. */
  changingSince = Infinity;
  isSettled = false;
  /** Why the cluster version operator refuses an upgrade, if it does. */
  upgradeBlocker: string | undefined;
  ingressFault: () => string | undefined = () => 'No node runs a router.';
  private configTls: (Certificate & { authority: string }) | undefined;

  constructor(
    readonly assets: Assets,
    authority: CertificateAuthority,
    readonly clock: Clock,
  ) {
    // Like kubeadm, OKD allows anonymous requests to the API's health endpoints.
    super('kubeadm', kubernetesOf(assets.version), authority);
    this.release = assets.version;
    defineKinds(this);
    reportEtcd(this, false);
  }

  override intercept(request: ApiRequest): ApiResponse | undefined {
    if (request.url.startsWith('/apis/config.openshift.io/')) reconcile(this);
    return serveApproval(this, request);
  }

  /** A new CA simulates the rotation after some years, which invalidates the installer's files. */
  async renewConfigServer(given?: CertificateAuthority): Promise<void> {
    const { zone } = this.assets;
    const authority = given ?? (await createAuthority('CN=machine-config-server-ca'));
    const serving = await authority.issueServer('CN=machine-config-server', [`api-int.${zone}`]);
    this.configTls = { ...serving, authority: authority.cert };
    const metadata = { name: 'worker-user-data-managed', namespace: 'openshift-machine-api' };
    const data = { userData: btoa(pointerConfig(zone, 'worker', authority.cert)) };
    this.put({ apiVersion: 'v1', kind: 'Secret', metadata, data });
  }

  serveConfigs(process: Process, roles: Role[]): void {
    const configAt = (path = ''): string | undefined => {
      const role = roles.find((name) => path === `/config/${name}`);
      return role && this.configFor(role);
    };
    const accept: Listener['accept'] = (socket) => {
      const server = createServer({ ...this.configTls }, (request, response) => {
        const config = configAt(request.url);
        // Without this header, the real server responds with an Ignition version 2 config.
        const isUnderstood = request.headers.accept?.includes('ignition+json;version=3.');
        response.writeHead(config && isUnderstood ? 200 : 500).end(isUnderstood ? config : '');
      });
      server.emit('connection', socket);
    };
    const configServer = { authority: () => this.configTls?.authority, configAt };
    process.system.listen(configPort, process, { accept, configServer });
  }

  private configFor(role: Role): string {
    const ticket: Ticket = { zone: this.assets.zone, role, token: this.token };
    return JSON.stringify({
      ignition: { version: '3.3.0' },
      passwd: loginSection(this.assets.sshKeys),
      storage: { files: [fileEntry(ticketFile, JSON.stringify(ticket))] },
    });
  }
}
