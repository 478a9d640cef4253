import { isIP } from 'node:net';
import tls from 'node:tls';
import { SlipwayError } from '../support/errors';
import { formatAddress } from './address';
import { dialUnverified, type TlsTarget } from './tlsSocket';

export interface CertificateNames {
  covers(nameOrAddress: string): boolean;
  /** Its DNS names, without wildcards. */
  names: string[];
}

/** The names in a server's certificate, if `authority` signed it. Sends no request. */
export async function readCertificateNames(
  target: TlsTarget,
  authority: string,
): Promise<CertificateNames> {
  const socket = await dialUnverified(target, {
    secureContext: tls.createSecureContext({ ca: [authority] }),
    checkServerIdentity: () => undefined,
  });
  const certificate = socket.authorized ? socket.getPeerX509Certificate() : undefined;
  const reason = String(socket.authorizationError);
  socket.destroy();
  if (!certificate) {
    const server = formatAddress(target.host, target.port);
    throw new SlipwayError(
      `The certificate of ${server} does not belong to this cluster (${reason}).`,
    );
  }
  const entries = certificate.subjectAltName?.split(', ') ?? [];
  return {
    // Like kubectl, this does not fall back on the certificate's subject.
    covers: (name) =>
      Boolean(
        isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name, { subject: 'never' }),
      ),
    names: entries.flatMap((entry) => /^DNS:([\w.-]+)$/.exec(entry)?.[1] ?? []),
  };
}
