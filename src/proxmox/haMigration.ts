/** The HA manager migrates in a task owned by root. After a failure it only reverts its state. */
import { z } from 'zod';
import { SlipwayError } from '../support/errors';
import { MINUTE, NotYet, SECOND, waitFor } from '../support/wait';
import type { ProxmoxClient } from './client';
import { TaskFailedError } from './errors';
import { amount, optionalText, parseReply } from './fields';
import type { GuestRef } from './guestState';
import { listRecentTasks } from './taskHistory';
import { readTaskLog, type TaskOptions } from './tasks';
import { describeTask } from './upid';

// A running HA manager accepts a request within two of its ten-second rounds.
const ACCEPTANCE_MS = 2 * MINUTE;
const HINT = 'Check the status and the rules under Datacenter > HA.';

const guestRows = z.array(z.object({ vmid: amount, hastate: optionalText }));

async function isBeingMoved(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<boolean> {
  const data = await client.get('/cluster/resources', { type: 'vm' }, signal);
  const row = parseReply(guestRows, data, 'its guests').find(({ vmid }) => vmid === guest.vmid);
  return row?.hastate === 'migrate' || row?.hastate === 'relocate';
}

/** Only a user with Sys.Audit on the host can see root's task. */
async function throwIfTaskFailed(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<void> {
  const tasks = await listRecentTasks(client, guest, signal);
  const request = tasks.find(({ type }) => type === 'hamigrate');
  const task = tasks.find(({ type }) => type === 'qmigrate' || type === 'vzmigrate');
  if (!request || task?.state !== 'failed' || task.startedAt < request.startedAt) return;
  const log = await readTaskLog(client, task, 0, signal);
  throw new TaskFailedError(`The ${describeTask(task)}`, task.result ?? 'unknown', log);
}

export async function awaitHaMigration(
  client: ProxmoxClient,
  guest: GuestRef,
  { target, hasArrived }: { target: string; hasArrived: () => Promise<boolean> },
  { signal, onLog, timeoutMs }: TaskOptions & { timeoutMs: number },
): Promise<void> {
  const what = `the HA manager to migrate guest ${guest.vmid} to ${target}`;
  const wait = { what, hint: HINT, timeoutMs, maxIntervalMs: 5 * SECOND, signal, onWait: onLog };
  const askedAt = Date.now();
  let hasBegun = false;
  await waitFor(wait, async () => {
    // Read in this order, so that a migration that ends in between does not look like a failure.
    const isMoving = await isBeingMoved(client, guest, signal);
    if (await hasArrived()) return undefined;
    hasBegun ||= isMoving;
    if (isMoving) return new NotYet();
    await throwIfTaskFailed(client, guest, signal);
    if (!hasBegun && Date.now() - askedAt < ACCEPTANCE_MS) return new NotYet();
    const verb = hasBegun ? 'failed' : 'did not begin';
    throw new SlipwayError(
      `The HA manager ${verb} to migrate guest ${guest.vmid} from ${guest.host} to ${target}.`,
      { hint: HINT },
    );
  });
}
