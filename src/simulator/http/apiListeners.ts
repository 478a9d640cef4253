import { X509Certificate } from 'node:crypto';
import { createServer } from 'node:https';
import type { Certificate, CertificateAuthority } from '../certificates';
import type { Datacenter } from '../model/datacenter';
import type { ApiServer } from './apiServer';
import { listen, type Listener } from './listen';

const idleConnectionMs = 5_000;

/** Each host's certificate, and the HTTPS listeners of those hosts that have one. */
export class ApiListeners {
  private readonly addresses = new Map<string, string>();
  private readonly certificates = new Map<string, Certificate>();
  private readonly listeners = new Map<string, Listener>();
  /** The first listener picks the port and the others reuse it, as all real hosts use 8006. */
  private port = 0;

  constructor(
    private readonly datacenter: Datacenter,
    private readonly authority: CertificateAuthority,
    private readonly apiServer: ApiServer,
  ) {}

  /** Resolves to the URL of the first host. */
  async start(settings: { listenAddress: string; listenOnEveryHost: boolean }): Promise<string> {
    const { listenAddress, listenOnEveryHost } = settings;
    const { hosts, apiHost } = this.datacenter;
    this.datacenter.caCertificate = this.authority.cert;
    this.addresses.set(apiHost, listenAddress);
    for (const [index, host] of listenOnEveryHost ? [...hosts.values()].entries() : []) {
      host.address = listenAddress.replace('127.0.0.', `127.0.${index}.`);
      this.addresses.set(host.name, host.address);
    }
    await Promise.all([...hosts.keys()].map((name) => this.certify(name)));
    for (const name of this.addresses.keys()) await this.open(name);
    return this.listeners.get(apiHost)?.url ?? '';
  }

  async open(name: string): Promise<void> {
    const address = this.addresses.get(name);
    if (!address) return;
    const https = createServer(
      { ...this.certificates.get(name) },
      (request, response) => void this.apiServer.serve(name, request, response),
    );
    https.on('upgrade', (request, _, head) => void this.apiServer.upgrade(name, request, head));
    https.keepAliveTimeout = idleConnectionMs;
    const listener = await listen(https, 'https', address, this.port);
    this.listeners.set(name, listener);
    this.port = listener.port;
  }

  async close(name: string): Promise<void> {
    await this.listeners.get(name)?.close();
    this.listeners.delete(name);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.listeners.keys()].map((name) => this.close(name)));
  }

  async replaceCertificate(name: string): Promise<string> {
    await this.certify(name);
    if (this.listeners.has(name)) await this.close(name).then(() => this.open(name));
    return this.datacenter.host(name).fingerprint;
  }

  private async certify(name: string): Promise<void> {
    const host = this.datacenter.host(name);
    const address = this.addresses.get(name) ?? host.address;
    const fullName = `${name}.simulated.internal`;
    const subject = `OU=PVE Cluster Node, O=Simulated Proxmox Virtual Environment, CN=${fullName}`;
    const certificate = await this.authority.issueServer(subject, [address, name, fullName]);
    this.certificates.set(name, certificate);
    host.certificate = certificate.cert;
    host.fingerprint = new X509Certificate(certificate.cert).fingerprint256;
  }
}
