/** When a certificate expires, and when it is time to renew it. */
import { X509Certificate } from 'node:crypto';
import { SlipwayError } from '../support/errors';
import { MINUTE } from '../support/wait';

export const DAY = 24 * 60 * MINUTE;
const WARNING_MS = 90 * DAY;
/** kubeadm and the Kubernetes signer backdate a certificate by this much. */
const BACKDATING_MS = 5 * MINUTE;

export interface Certificate {
  name: string;
  /** `owner`: the program that uses it rotates it. `nobody`: it is a CA, or is pinned. */
  renewedBy: 'slipway' | 'owner' | 'nobody';
  fingerprint: string;
  validFrom: Date;
  expires: Date;
}

/** Reads the first certificate in `pem`. `source` names its origin for error messages. */
export function parseCertificate(
  identity: Pick<Certificate, 'name' | 'renewedBy'>,
  pem: string,
  source: string,
): Certificate {
  try {
    const { fingerprint256: fingerprint, validFrom, validTo } = new X509Certificate(pem);
    return { ...identity, fingerprint, validFrom: new Date(validFrom), expires: new Date(validTo) };
  } catch {
    throw new SlipwayError(`${source} does not contain a readable certificate.`, {
      hint: 'Repair that file.',
    });
  }
}

export function hasExpired({ expires }: Certificate): boolean {
  return expires.getTime() <= Date.now();
}

/**
 * A certificate is due in its last 90 days. A short-lived one is due only in the last third of its
 * life, or it would be due when issued. A kubelet rotates its own by 90% of its life, so that one
 * is due only in the last tenth.
 */
export function isDue({ renewedBy, validFrom, expires }: Certificate): boolean {
  const lifetime = Math.max(0, expires.getTime() - validFrom.getTime() - BACKDATING_MS);
  const window = Math.min(WARNING_MS, lifetime / (renewedBy === 'owner' ? 10 : 3));
  return expires.getTime() - Date.now() <= window;
}

export function firstToExpire(certificates: Certificate[]): Certificate | undefined {
  return certificates.toSorted((a, b) => a.expires.getTime() - b.expires.getTime())[0];
}

/** Such as "on 2027-03-01", or with the time if that is less than two days away. */
export function describeDate(date: Date): string {
  const [day, time = ''] = date.toISOString().split('T');
  const isNear = Math.abs(date.getTime() - Date.now()) < 2 * DAY;
  return isNear ? `on ${day} at ${time.slice(0, 5)} UTC` : `on ${day}`;
}
