/**
 * On Proxmox VE 9 a console stays open after its program has ended, until a key is typed and lost.
 * So the guest's status tells when the console is dead.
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

/** Whether the process that the console was opened on is gone. */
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

/** Asking again after a refused login, or a dismissed question, would get in the user's way. */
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
  // Unwatched, the console still works, and a key still shows its end.
  watch().catch(() => {});
}
