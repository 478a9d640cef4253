import { z } from 'zod';
import type { HttpReply } from '../net/http';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { LostReplyError, ProxmoxError } from './errors';
import { optionalText } from './fields';
import { hintFor } from './hints';
import type { ApiRequest } from './request';

export interface Call {
  request: ApiRequest;
  endpoint: string;
  /** The user or token that makes the call. */
  user: string;
}

// 595 and up come from a host that forwards the call. The others come from a reverse proxy.
const LOST_STATUSES = [502, 503, 504, 595, 596, 597, 598, 599];

const envelope = z.object({
  data: z.unknown().optional(),
  message: optionalText,
  errors: z.record(z.string(), z.coerce.string()).optional().catch(undefined),
});

function parseEnvelope(body: Buffer): z.infer<typeof envelope> | undefined {
  try {
    return envelope.parse(JSON.parse(body.toString()));
  } catch {
    return undefined;
  }
}

function hostOf({ request, endpoint }: Call): string {
  const host = /^\/nodes\/([^/]+)/.exec(request.path)?.[1];
  return host ? `Proxmox host ${host}` : `Proxmox at ${new URL(endpoint).host}`;
}

function summaryOf({ request }: Call): string {
  return `${request.method} ${request.path.replace(/%(3A|2F|40)/g, decodeURIComponent)}`;
}

export function lostReply(call: Call, evidence: string, cause?: unknown): LostReplyError {
  const doubt = call.request.method === 'GET' ? '' : ' The request may still have taken effect.';
  return new LostReplyError(`${hostOf(call)} did not respond to ${summaryOf(call)}.${doubt}`, {
    evidence,
    hint: 'Check that the host is online and not overloaded, then run the command again.',
    cause,
  });
}

function refusal(call: Call, status: number, reason: string): ProxmoxError {
  const { user } = call;
  const isToken = user.includes('!');
  if (status === 401) {
    return new ProxmoxError(
      `${hostOf(call)} did not accept the credentials of ${user}.`,
      401,
      reason,
      {
        evidence: reason,
        hint: isToken
          ? "Check the token's ID and secret, and that neither it nor its user has expired."
          : 'Check the user name, its realm (such as @pam or @pve), the password and any second-factor code.',
      },
    );
  }
  const [, path, privileges] =
    /Permission check failed \((\/[^,]*), ([\w.|]+)\)/.exec(reason) ?? [];
  if (privileges) {
    const lack = `${listInWords(privileges.split('|'), 'or')} on ${path}`;
    const separation = isToken
      ? ' With privilege separation, the token and its user both need the privilege.'
      : '';
    const message = `${hostOf(call)} refused ${summaryOf(call)}: ${user} lacks ${lack}.`;
    return new ProxmoxError(message, status, reason, {
      hint: `Under Datacenter > Permissions, give ${user} a role with ${lack}.${separation}`,
    });
  }
  const message = `${hostOf(call)} refused ${summaryOf(call)}: ${reason}`;
  return new ProxmoxError(message, status, reason, { hint: hintFor(reason) });
}

/** Returns the `data` of a reply, or throws the error that the reply represents. */
export function dataOf(call: Call, reply: HttpReply): unknown {
  const { status, statusText } = reply;
  if (LOST_STATUSES.includes(status)) throw lostReply(call, `${status} ${statusText}`);
  const body = parseEnvelope(reply.body);
  if (status === 200 && body && 'data' in body) return body.data;
  if (status < 400 || (status === 404 && !body)) {
    throw new SlipwayError(`${call.endpoint} does not respond like a Proxmox VE API.`, {
      evidence: `${summaryOf(call)}: ${status} ${statusText}`,
      hint: "Check the address and the port, which is usually 8006. Include a path only if it is a reverse proxy's prefix.",
    });
  }
  // Older versions give the reason only in the status line.
  const summary = (body?.message ?? statusText).trim() || `status ${status}`;
  const fields = Object.entries(body?.errors ?? {}).map(([name, why]) => `${name}: ${why.trim()}`);
  throw refusal(call, status, [summary, fields.join('; ')].join(' ').trim());
}
