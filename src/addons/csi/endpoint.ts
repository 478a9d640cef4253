/** How pods reach Proxmox, under a name that its certificate covers. */
import { X509Certificate } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { addressOf, isLoopback } from '../../net/address';
import type { ProxmoxClient } from '../../proxmox/client';
import { normalizeEndpoint } from '../../proxmox/endpoint';
import { isForbidden } from '../../proxmox/errors';
import { optionalText, parseReply } from '../../proxmox/fields';
import { listPveNodes, type PveNode } from '../../proxmox/pveNodes';
import { apiPath } from '../../proxmox/request';
import { isIpv6 } from '../../spec/addresses';
import { SlipwayError } from '../../support/errors';
import type { ProxmoxAccess } from '../addon';

const PROXMOX_PORT = '8006';

export interface PluginEndpoint {
  url: string;
  /** PEM. Trusted in addition to the usual public CAs. */
  certificates: string;
  hostAliases: { ip: string; hostnames: string[] }[];
}

interface HostCertificates {
  /** PEM: the Proxmox cluster's CA, and the host's custom certificate if it has one. */
  trusted: string;
  served?: X509Certificate;
}

const certificateRows = z.array(z.object({ filename: optionalText, pem: optionalText }));

async function readCertificates(
  client: ProxmoxClient,
  host: string,
  signal: AbortSignal | undefined,
): Promise<HostCertificates> {
  const reply = await client.get(apiPath`/nodes/${host}/certificates/info`, {}, signal);
  const rows = parseReply(certificateRows, reply, 'its certificates');
  const named = (filename: string): string | undefined =>
    rows.find((row) => row.filename === filename)?.pem;
  const custom = named('pveproxy-ssl.pem');
  const served = custom ?? named('pve-ssl.pem');
  return {
    trusted: [named('pve-root-ca.pem'), custom].filter(Boolean).join('\n'),
    served: served ? new X509Certificate(served) : undefined,
  };
}

/** Like Go, this never falls back to the certificate's subject. */
function covers(certificate: X509Certificate, host: string): boolean {
  if (ipaddr.isValid(host)) return certificate.checkIP(host) !== undefined;
  return certificate.checkHost(host, { subject: 'never', partialWildcards: false }) !== undefined;
}

function coveredName(certificate: X509Certificate, { name }: PveNode): string | undefined {
  const entries = certificate.subjectAltName?.split(', ') ?? [];
  return entries
    .flatMap((entry) => /^DNS:((?:\*\.)?[a-z\d][a-z\d.-]*)$/i.exec(entry)?.[1] ?? [])
    .map((covered) => covered.replace('*', name).toLowerCase())
    .findLast((covered) => covered !== 'localhost' && !ipaddr.isValid(covered));
}

function defaultEndpoint(client: ProxmoxClient, entry: PveNode | undefined): URL {
  const url = new URL(client.activeEndpoint);
  if (!isLoopback(addressOf(url).host)) return url;
  // This computer reaches Proxmox through a tunnel, which the cluster does not have.
  if (entry?.address) return new URL(normalizeEndpoint(entry.address));
  throw new SlipwayError(`The CSI plugin cannot reach Proxmox at ${url.origin}.`, {
    hint: 'Set `addons.proxmoxCsi.endpoint`.',
  });
}

/** Undefined for any other server, such as a reverse proxy, which has its own certificate. */
function hostBehind(url: URL, members: PveNode[], access: ProxmoxAccess): PveNode | undefined {
  const { host } = addressOf(url);
  const isConnection = url.origin === new URL(access.client.activeEndpoint).origin;
  if (isConnection) return access.isPinned ? members.find(({ isEntry }) => isEntry) : undefined;
  if (url.port !== PROXMOX_PORT) return undefined;
  return members.find(({ name, address }) => address === host || name === host.split('.')[0]);
}

/** Addresses the host by a name in its certificate, which the pod resolves with a host alias. */
function withAlias(
  url: URL,
  member: PveNode,
  served: X509Certificate,
): Omit<PluginEndpoint, 'certificates'> {
  const { host } = addressOf(url);
  // Another port is a proxy or a port forward, and a name may resolve only on this computer.
  const ip = ipaddr.isValid(host) && url.port === PROXMOX_PORT ? host : member.address;
  const alias = coveredName(served, member);
  if (ip && alias) {
    const hostAliases = [{ ip, hostnames: [alias] }];
    return { url: `https://${alias}:${PROXMOX_PORT}/api2/json`, hostAliases };
  }
  throw new SlipwayError(
    `The certificate of ${member.name} does not cover ${host}, so the CSI plugin would not be able to connect to it.`,
    {
      hint: 'Set `addons.proxmoxCsi.endpoint` to a name or an address that the certificate covers.',
    },
  );
}

export async function pluginEndpoint(
  access: ProxmoxAccess,
  given: string | undefined,
  signal?: AbortSignal,
): Promise<PluginEndpoint> {
  const { client } = access;
  const members = await listPveNodes(client, signal).catch((error: unknown) => {
    if (!given || !isForbidden(error)) throw error;
    return [];
  });
  const entry = members.find(({ isEntry }) => isEntry);
  const url = given ? new URL(normalizeEndpoint(given)) : defaultEndpoint(client, entry);
  const member = hostBehind(url, members, access);
  // For the node name `localhost`, Proxmox lists only its CA, not the host's own certificates.
  const asked = (member ?? entry)?.name ?? 'localhost';
  const { trusted: certificates, served } = await readCertificates(client, asked, signal);

  if (member && served && !covers(served, addressOf(url).host))
    return { ...withAlias(url, member, served), certificates };
  return { url: `${url.href.replace(/\/$/, '')}/api2/json`, certificates, hostAliases: [] };
}

/** This computer may reach Proxmox over IPv6, which pods have only in a dual-stack cluster. */
export function requireIpv4({ url, hostAliases: [alias] }: PluginEndpoint): void {
  const address = alias?.ip ?? addressOf(new URL(url)).host;
  if (!isIpv6(address)) return;
  throw new SlipwayError(
    `The CSI plugin cannot reach Proxmox at ${address}, since the cluster has only IPv4.`,
    { hint: 'Set `addons.proxmoxCsi.endpoint` to an IPv4 address of a Proxmox host.' },
  );
}
