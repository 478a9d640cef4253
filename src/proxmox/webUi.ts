import type { ProxmoxClient } from './client';
import type { GuestRef } from './guestState';

export type WebUiTarget = GuestRef | { host: string; storage: string } | { host: string };

function resourceId(target: WebUiTarget): string {
  if ('vmid' in target) return `${target.type}/${target.vmid}`;
  return 'storage' in target ? `storage/${target.host}/${target.storage}` : `node/${target.host}`;
}

/** The page of a guest, a storage or a host. Without a target, the start page. */
export function webUiUrl(client: ProxmoxClient, target?: WebUiTarget): string {
  const start = `${client.activeEndpoint}/`;
  return target ? `${start}#v1:0:=${encodeURIComponent(resourceId(target))}` : start;
}
