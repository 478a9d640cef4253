import { SlipwayError } from '../support/errors';

/** Converts any common spelling of a SHA-256 fingerprint to the Proxmox form (`AB:CD:...`). */
export function normalizeFingerprint(text: string): string {
  const digits = text
    .replace(/["'\s]/g, '')
    .replace(/^(sha-?256)?(fingerprint)?[=:/]?/i, '')
    .replace(/[:-]/g, '');
  if (!/^[\da-f]{64}$/i.test(digits)) {
    throw new SlipwayError('The certificate fingerprint is not a SHA-256 fingerprint.', {
      hint: 'It must have 64 hexadecimal digits. To find it in Proxmox, select the host and open System > Certificates.',
    });
  }
  return digits.toUpperCase().replace(/..(?!$)/g, '$&:');
}
