import { X509Certificate } from 'node:crypto';
import type { Call, Route } from './route';

function describe(filename: string, pem: string): object {
  const certificate = new X509Certificate(pem);
  const { fingerprint256, subject, issuer, subjectAltName, validFrom, validTo } = certificate;
  const san = subjectAltName?.split(', ').map((name) => name.replace(/^[^:]+:/, '')) ?? [];
  return {
    filename,
    pem,
    subject,
    issuer,
    san,
    fingerprint: fingerprint256,
    notbefore: Date.parse(validFrom) / 1000,
    notafter: Date.parse(validTo) / 1000,
    'public-key-type': 'id-ecPublicKey',
    'public-key-bits': 256,
  };
}

/** Proxmox reads the folder of the host named in the path, and `localhost` has no such folder. */
function list({ datacenter, params }: Call): object[] {
  const own = datacenter.hosts.get(params.text('node'))?.certificate;
  return [
    describe('pve-root-ca.pem', datacenter.caCertificate),
    ...(own ? [describe('pve-ssl.pem', own)] : []),
  ];
}

export const certificateRoutes: Route[] = [
  { method: 'GET', path: '/nodes/{node}/certificates/info', handle: list },
];
