/** The second step of a password login. */
import { z } from 'zod';

const challenge = z.object({ totp: z.boolean().default(false) });

export function isRecoveryKey(text: string): boolean {
  return /^[\da-f]{4}(-[\da-f]{4}){3}$/i.test(text);
}

/** The partial ticket lists the user's second factors. If it is unreadable, assume TOTP. */
export function takesTotp(halfTicket: string): boolean {
  const [, kinds = ''] = /^PVE:!tfa!([^:]*):/.exec(halfTicket) ?? [];
  try {
    return challenge.parse(JSON.parse(decodeURIComponent(kinds))).totp;
  } catch {
    return true;
  }
}

/** The value that Proxmox expects in the password field. */
export function secondFactorResponse(typed: string): string {
  const text = typed.replace(/\s/g, '');
  return isRecoveryKey(text) ? `recovery:${text.toLowerCase()}` : `totp:${text}`;
}
