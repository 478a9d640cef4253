/**
 * On Proxmox VE 9, a console stays open after its program has exited, until the user types a key,
 * which is lost. Polling the guest's status detects a dead console sooner.
 */
import type { TerminalChannel } from '../../net/terminal';
import type { ProxmoxClient } from '../../proxmox/client';
import { listResources } from '../../proxmox/cluster';
import { isMissing, LostReplyError, ProxmoxError } from '../../proxmox/errors';
import { getStatus } from '../../proxmox/guests';
import { isOutage } from '../../proxmox/outlastOutage';
import { SECOND, sleep } from '../../support/wait';
import type { GuestDetails } from './guest';

const POLL_MS = 2 * SECOND;

/** Whether the process that the console was opened on has exited. */
async function hasEnded(
  client: ProxmoxClient,
  { ref, status: before }: GuestDetails,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const { status, pid, uptimeSeconds } = await getStatus(client, ref, signal);
    return status !== 'running' || pid !== before.pid || uptimeSeconds < before.uptimeSeconds;
  } catch (error) {
    if (isMissing(error)) return true;
    if (!(error instanceof LostReplyError)) throw error;
    const { guests } = await listResources(client, signal);
    return guests.some(({ vmid, host }) => vmid === ref.vmid && host !== ref.host);
  }
}

/** Ignores only transient errors. Retrying a failed or dismissed login would annoy the user. */
function ignorePassing(error: unknown): false {
  if (isOutage(error) || (error instanceof ProxmoxError && error.status >= 500)) return false;
  throw error;
}

/** Closes the channel once the guest has stopped, restarted or moved. */
export function closeWithGuest(
  client: ProxmoxClient,
  guest: GuestDetails,
  channel: TerminalChannel,
): void {
  const ended = new AbortController();
  const { signal } = ended;
  void channel.ended.then(() => ended.abort());

  async function watch(): Promise<void> {
    do await sleep(POLL_MS, signal);
    while (!(await hasEnded(client, guest, signal).catch(ignorePassing)));
    channel.close();
  }
  // If polling fails, the console still works, and a key press still reveals that it has ended.
  watch().catch(() => {});
}
