import { UnreachableError } from '../../net/errors';
import { probeCertificate, type CertificateFacts } from '../../net/tls';
import type { ProxmoxConnection } from '../../proxmox/connection';
import { normalizeEndpoint } from '../../proxmox/endpoint';
import { withPortHint } from '../../proxmox/transport';
import { ask, confirm } from '../ui/prompts';

export type Server = Omit<ProxmoxConnection, 'credentials'>;

export function describeCertificate({ fingerprint, subject, expiresAt }: CertificateFacts): string {
  const half = fingerprint.length / 2 + 1;
  return [
    `Issued to ${subject}, valid until ${expiresAt.toISOString().slice(0, 10)}.`,
    `SHA-256 fingerprint:\n${fingerprint.slice(0, half)}\n${fingerprint.slice(half)}`,
    "Compare it with the fingerprint in the Proxmox web UI, under the host's System > Certificates. " +
      'Slipway will accept only this certificate from this address.',
  ].join('\n\n');
}

/** Asks for an address, and whether to trust its certificate. Sends no API request. */
export async function askServer(title: string): Promise<Server> {
  const { endpoint, certificate } = await ask({
    title,
    prompt: 'Enter the address of a Proxmox host. You can paste it from your browser.',
    placeholder: 'https://pve.example.com:8006',
    async accept(text, signal) {
      const endpoint = normalizeEndpoint(text);
      const certificate = await probeCertificate(endpoint, signal).catch((error: unknown) => {
        throw error instanceof UnreachableError ? withPortHint(error, new URL(endpoint)) : error;
      });
      return { endpoint, certificate };
    },
  });
  if (certificate.trustedBySystem) return { endpoint };

  const question = `Trust the certificate of ${new URL(endpoint).host}?`;
  await confirm(question, describeCertificate(certificate), 'Trust');
  return { endpoint, fingerprint: certificate.fingerprint };
}
