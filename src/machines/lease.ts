import pLimit, { type LimitFunction } from 'p-limit';
import { listInterfaces } from '../proxmox/agent';
import type { ProxmoxClient } from '../proxmox/client';
import type { Activity } from '../support/activity';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import type { OwnedGuest } from './owned';

export interface Lease {
  address: string;
  prefix: number;
}

const hostQueues = new WeakMap<ProxmoxClient, Map<string, LimitFunction>>();

/** Until a VM has its agent, each poll blocks one of its host's three pvedaemon workers for 3 s. */
function queueOf(client: ProxmoxClient, host: string): LimitFunction {
  const queues = hostQueues.get(client) ?? new Map<string, LimitFunction>();
  const queue = queues.get(host) ?? pLimit(1);
  hostQueues.set(client, queues.set(host, queue));
  return queue;
}

/** Asks the guest agent, or for a container its host, which address DHCP gave the machine. */
export function awaitLease(
  client: ProxmoxClient,
  { ref, record }: OwnedGuest,
  tryReservation: () => Promise<Lease | undefined>,
  activity: Activity,
): Promise<Lease> {
  const wait = {
    what: `${record.name} to report an address from DHCP`,
    code: 'no-answer' as const,
    timeoutMs: 15 * MINUTE,
    hint: 'Check that a DHCP server responds on the bridge and VLAN of the machine. A VM must also reach its apt archive, to install the guest agent. Its console shows how far it got. If its first boot failed and it has no reserved address, destroy the cluster and apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  // The NIC may also hold the API's virtual IP, or a link-local address.
  const isLease = ({ address, prefix }: Lease): boolean =>
    prefix < 32 && address !== record.cluster.apiAddress && !address.startsWith('169.254.');
  return waitFor(wait, async () => {
    const cards = await queueOf(
      client,
      ref.host,
    )(() => listInterfaces(client, ref, activity.signal));
    const card = cards?.find(({ mac }) => mac.toUpperCase() === record.mac);
    return (
      card?.addresses.find(isLease) ??
      (await tryReservation()) ??
      new NotYet(cards ? 'The machine has no address.' : 'The guest agent does not respond.')
    );
  });
}
