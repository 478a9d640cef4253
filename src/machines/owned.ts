/** Every change to an existing guest starts here, by checking again that Slipway owns it. */
import type { ProxmoxClient } from '../proxmox/client';
import { isStaleDigest } from '../proxmox/errors';
import { getConfig, updateConfig, type GuestRef } from '../proxmox/guests';
import { readWherever } from '../proxmox/locate';
import { SlipwayError } from '../support/errors';
import { NotYet, SECOND, waitFor } from '../support/wait';
import { readRecord, writeRecord, type MachineRecord } from './record';

export interface OwnedGuest {
  ref: GuestRef;
  record: MachineRecord;
}

export type GuestConfig = Record<string, string>;

export interface OwnedState extends OwnedGuest {
  config: GuestConfig;
  /** `config` without the changes that are pending until the next start. Not always read. */
  runningConfig?: GuestConfig;
}

/** The result has the guest's current host. */
export async function readOwned(
  client: ProxmoxClient,
  guest: OwnedGuest,
  signal: AbortSignal | undefined,
): Promise<OwnedState> {
  const expected = guest.record;
  const { ref, config } = await readWherever(
    client,
    guest.ref,
    async (ref) => ({ ref, config: await getConfig(client, ref, signal) }),
    signal,
  );
  const ownership = readRecord(ref.vmid, config.description);
  if (ownership.kind === 'ours') {
    const { record } = ownership;
    const same = record.name === expected.name && record.cluster.name === expected.cluster.name;
    if (same) return { ref, record, config };
  }
  throw new SlipwayError(
    `Guest ${ref.vmid} on ${ref.host} is no longer ${expected.name}, so Slipway left it alone.`,
    { hint: 'Plan again to see the current state of the cluster.' },
  );
}

export interface GuestEdit {
  params?: Record<string, string | number | undefined>;
  record?: Partial<MachineRecord>;
}

/** Writes settings and record in one call, and starts over if someone else wrote in between. */
export function editOwned(
  client: ProxmoxClient,
  guest: OwnedGuest,
  edit: (current: OwnedState) => GuestEdit,
  signal: AbortSignal | undefined,
): Promise<OwnedGuest> {
  const wait = {
    what: `other clients to stop changing the settings of ${guest.record.name}`,
    timeoutMs: 60 * SECOND,
    hint: 'Check its task history in Proxmox, then apply again.',
    signal,
  };
  return waitFor(wait, async () => {
    const current = await readOwned(client, guest, signal);
    const change = edit(current);
    const record = { ...current.record, ...change.record };
    const params = { ...change.params };
    if (change.record) params.description = writeRecord(record, current.config.description);
    if (Object.keys(params).length === 0) return current;
    try {
      await updateConfig(
        client,
        current.ref,
        { ...params, digest: current.config.digest },
        { signal },
      );
      return { ref: current.ref, record };
    } catch (error) {
      if (isStaleDigest(error)) return new NotYet();
      throw error;
    }
  });
}
