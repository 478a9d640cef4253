import { MINUTE } from '../support/wait';
import type { Params, ProxmoxClient } from './client';
import { TaskFailedError } from './errors';
import { findConfig, guestPath, type GuestRef } from './guestState';
import { awaitHaMigration } from './haMigration';
import { outlastOutage } from './outlastOutage';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

export interface Migration {
  /** The host to move to. */
  target: string;
  /** Needed for a running guest: a VM moves live, and a container is restarted. */
  online?: boolean;
  /** For disks that are not on shared storage. Defaults to the storage with the same name. */
  targetStorage?: string;
}

// Copying the disks of a large guest takes hours.
const MIGRATION_TIMEOUT_MS = 12 * 60 * MINUTE;

function paramsOf(guest: GuestRef, { target, online, targetStorage }: Migration): Params {
  const whenOnline = online || undefined;
  if (guest.type === 'lxc') return { target, restart: whenOnline, 'target-storage': targetStorage };
  return {
    target,
    online: whenOnline,
    'with-local-disks': whenOnline,
    targetstorage: targetStorage,
  };
}

/** The task's exit status is only "migration aborted", so this takes the cause from its log. */
function withCause(guest: GuestRef, error: unknown): unknown {
  if (!(error instanceof TaskFailedError) || !/^migration (aborted|problems)$/.test(error.reason))
    return error;
  const log = error.log.join('\n');
  const [, cause] =
    /(can't migrate local (?:disk|volume) .*)/.exec(log) ??
    /^[\d :-]*ERROR: (?:migration aborted.*?: )?(.+)/m.exec(log) ??
    [];
  if (!cause) return error;
  const subject = `The migration of guest ${guest.vmid} from ${guest.host}`;
  return new TaskFailedError(subject, `${error.reason}: ${cause}`, error.log);
}

export async function migrateGuest(
  client: ProxmoxClient,
  guest: GuestRef,
  migration: Migration,
  options: TaskOptions = {},
): Promise<void> {
  const { signal, timeoutMs = MIGRATION_TIMEOUT_MS } = options;
  const moved = { ...guest, host: migration.target };
  const hasArrived = async (): Promise<boolean> => {
    const config = await findConfig(client, moved, signal);
    return config !== undefined && config.lock !== 'migrate';
  };
  // For a guest under high availability, the task only passes the request to the HA manager.
  let isHandedOver = false;
  const types = [guest.type === 'qemu' ? 'qmigrate' : 'vzmigrate', 'hamigrate'];

  const write: Write = {
    async send() {
      const path = `${guestPath(guest)}/migrate`;
      const reply = await client.post(path, paramsOf(guest, migration), signal);
      isHandedOver = String(reply).includes(':hamigrate:');
      return reply;
    },
    trace: { host: guest.host, types, id: String(guest.vmid) },
    async tookEffect(task) {
      isHandedOver = task?.type === 'hamigrate';
      return isHandedOver || hasArrived();
    },
  };
  const patient = { ...options, timeoutMs };
  const move = { target: migration.target, hasArrived };
  try {
    await runWrite(client, write, patient);
    if (!isHandedOver) return;
    await outlastOutage(options, () => awaitHaMigration(client, guest, move, patient));
  } catch (error) {
    throw withCause(guest, error);
  }
}
