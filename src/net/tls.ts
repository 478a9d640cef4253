import { createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import { Agent, type Dispatcher } from 'undici';
import { SlipwayError, type ErrorDetails } from '../support/errors';
import { SECOND } from '../support/wait';
import { addressOf, formatAddress } from './address';
import { directDialer, type Dialer } from './direct';
import { causeInWords } from './errors';
import { normalizeFingerprint } from './fingerprint';
import { dialUnverified, noAuthorities, systemTrust, type TlsTarget } from './tlsSocket';

export class UntrustedCertificateError extends SlipwayError {
  static override readonly code = 'untrusted-certificate';

  constructor(
    message: string,
    /** The fingerprint of the certificate that the server presented. */
    readonly fingerprint: string,
    details: ErrorDetails,
  ) {
    super(message, details);
  }
}

/** The server's certificate is no longer the pinned one. */
export class ChangedCertificateError extends UntrustedCertificateError {}

export interface CertificateFacts {
  fingerprint: string;
  subject: string;
  expiresAt: Date;
  trustedBySystem: boolean;
}

// Proxmox closes a connection after 5 s idle. Closing it well before that avoids a race.
const KEEP_ALIVE_MS = 2 * SECOND;

const HOW_TO_PIN = 'On the command line, pin a fingerprint with PROXMOX_VE_FINGERPRINT.';

const VERDICTS: Record<string, string> = {
  CERT_HAS_EXPIRED: 'it has expired',
  CERT_NOT_YET_VALID: "it is not valid yet by this computer's clock",
  ERR_TLS_CERT_ALTNAME_INVALID: 'it was issued for another name or address',
};

function fingerprintOf(socket: TLSSocket): string {
  return socket.getPeerCertificate().fingerprint256;
}

function requireAuthorized(socket: TLSSocket, target: TlsTarget, hint: string): TLSSocket {
  if (socket.authorized) return socket;
  const fingerprint = fingerprintOf(socket);
  const why = VERDICTS[String(socket.authorizationError)] ?? 'no trusted authority signed it';
  socket.destroy();
  throw new UntrustedCertificateError(
    `The certificate of ${formatAddress(target.host, target.port)} is not trusted: ${why}.`,
    fingerprint,
    { evidence: `SHA-256 fingerprint ${fingerprint}`, hint },
  );
}

/** For a proxy, which cannot be pinned. */
export async function dialSystemTrusted(target: TlsTarget): Promise<TLSSocket> {
  const hint =
    "Add its certificate authority to this computer's trust store, or set NODE_EXTRA_CA_CERTS to the CA file.";
  return requireAuthorized(await dialUnverified(target, systemTrust()), target, hint);
}

/** With a pin, accepts only that certificate. Otherwise, accepts any that the system trusts. */
export async function dialTrusted(target: TlsTarget, pin?: string): Promise<TLSSocket> {
  const socket = await dialUnverified(target, pin === undefined ? systemTrust() : noAuthorities());
  if (pin === undefined) {
    const hint = `Compare this fingerprint with the one on the server, and pin it if they match. ${HOW_TO_PIN}`;
    return requireAuthorized(socket, target, hint);
  }
  const fingerprint = fingerprintOf(socket);
  if (fingerprint === pin) return socket;
  socket.destroy();
  throw new ChangedCertificateError(
    `The certificate of ${formatAddress(target.host, target.port)} does not match the pinned ` +
      'fingerprint, so nothing was sent.',
    fingerprint,
    {
      evidence: `pinned ${pin}\nshown  ${fingerprint}`,
      hint:
        'If the certificate was renewed, check the new fingerprint on the server and pin it. ' +
        `If not, another machine is responding at this address. ${HOW_TO_PIN}`,
    },
  );
}

function dispatcherOver(
  dialer: Dialer,
  dialTls: (target: TlsTarget) => Promise<TLSSocket>,
): Dispatcher {
  return new Agent({
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAliveMaxTimeout: KEEP_ALIVE_MS,
    connect({ protocol, host, hostname }, callback) {
      dialTls({ dialer, ...addressOf(new URL(`${protocol}//${host ?? hostname}`)) }).then(
        (socket) => callback(null, socket),
        (error: Error) => callback(error, null),
      );
    },
  });
}

/** For undici's own `request` and `WebSocket`. No request data is sent to an untrusted server. */
export function trustedDispatcher(options: {
  dialer: Dialer;
  fingerprint?: string;
  /** Aborts connections that are still opening, which destroying the dispatcher does not do. */
  signal?: AbortSignal;
}): Dispatcher {
  const pin = options.fingerprint ? normalizeFingerprint(options.fingerprint) : undefined;
  return dispatcherOver(options.dialer, (target) =>
    dialTrusted({ ...target, signal: options.signal }, pin),
  );
}

export interface ClientCertificateOptions {
  dialer: Dialer;
  /** PEM, like `cert` and `key`. No other authority is trusted. */
  ca: string | Buffer;
  cert?: string | Buffer;
  key?: string | Buffer;
  serverName?: string;
}

function contextOf({ ca, cert, key }: ClientCertificateOptions): SecureContext {
  try {
    // In a list, even an empty `ca` replaces the default authorities.
    return createSecureContext({ ca: [ca], cert, key });
  } catch (error) {
    throw new SlipwayError(`Cannot use the client certificate: ${causeInWords(error)}.`, {
      hint: 'Fetch the kubeconfig again.',
      cause: error,
    });
  }
}

export function clientCertificateDispatcher(options: ClientCertificateOptions): Dispatcher {
  const secureContext = contextOf(options);
  const hint = 'Check that this address belongs to the cluster and that its kubeconfig is current.';
  return dispatcherOver(options.dialer, async (target) => {
    const named = { ...target, serverName: options.serverName };
    return requireAuthorized(await dialUnverified(named, { secureContext }), target, hint);
  });
}

/** Reads a server's certificate for the user to review. Sends no request. */
export async function probeCertificate(
  url: string,
  signal?: AbortSignal,
  dialer: Dialer = directDialer,
): Promise<CertificateFacts> {
  const target = { dialer, ...addressOf(new URL(url)), signal };
  const socket = await dialUnverified(target, systemTrust());
  const certificate = socket.getPeerCertificate();
  socket.destroy();
  return {
    fingerprint: certificate.fingerprint256,
    subject: String(certificate.subject?.CN ?? certificate.subjectaltname ?? ''),
    expiresAt: new Date(certificate.valid_to),
    trustedBySystem: socket.authorized,
  };
}
