/** Caches reads, so that an editor can check on every keystroke without flooding Proxmox. */
import { unlessCancelled } from '../../net/deadline';
import type { Params, ProxmoxClient } from '../../proxmox/client';
import { ProxmoxError } from '../../proxmox/errors';
import { isCancellation, throwIfCancelled } from '../../support/errors';
import { MINUTE, SECOND } from '../../support/wait';

const KEEP_MS = 5 * SECOND;
const KEEP_OTHERS_CONFIG_MS = MINUTE;

interface Reply {
  data: Promise<unknown>;
  expires: number;
}

const memories = new WeakMap<ProxmoxClient, ProxmoxClient>();

/** Unrelated guests can be numerous and seldom change. A locked guest may be a new machine. */
function lifetimeOf(path: string, data: unknown): number {
  const isOthersConfig = path.endsWith('/config') && !/slipway|"lock"/i.test(JSON.stringify(data));
  return isOthersConfig ? KEEP_OTHERS_CONFIG_MS : KEEP_MS;
}

/** Retrying rejected credentials risks a ban, and repeating a dismissed prompt is annoying. */
function forbidsAskingAgain(error: unknown): boolean {
  return isCancellation(error) || (error instanceof ProxmoxError && error.status === 401);
}

function remembering(client: ProxmoxClient): ProxmoxClient {
  const replies = new Map<string, Reply>();
  let refusal: unknown;

  function ask(path: string, params: Params | undefined): Reply {
    // No abort signal, because the check for the next keystroke will need the same reply.
    const reply = { data: client.get(path, params), expires: Infinity };
    reply.data.then(
      (data) => (reply.expires = Date.now() + lifetimeOf(path, data)),
      (error: unknown) => {
        reply.expires = Date.now() + KEEP_MS;
        if (forbidsAskingAgain(error)) refusal = error;
      },
    );
    return reply;
  }

  const get: ProxmoxClient['get'] = async (path, params, signal) => {
    throwIfCancelled(signal);
    if (refusal) throw refusal;
    const key = JSON.stringify([path, params]);
    const known = replies.get(key);
    const reply = known && known.expires > Date.now() ? known : ask(path, params);
    replies.set(key, reply);
    return unlessCancelled(reply.data, signal);
  };
  return Object.assign(Object.create(client) as ProxmoxClient, { get });
}

/** Wraps the client so that its reads reuse recent replies, including failures. */
export function recentReads(client: ProxmoxClient): ProxmoxClient {
  const memory = memories.get(client) ?? remembering(client);
  memories.set(client, memory);
  return memory;
}

/** Call this when Proxmox has changed. It also allows one more try with rejected credentials. */
export function forgetReads(client: ProxmoxClient): void {
  memories.delete(client);
}
