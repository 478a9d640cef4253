/** Finds and reads any guest, whether or not Slipway created it. */
import type { Session } from './session';
import { readRecord, type MachineRecord } from '../record';
import { listResources, onlineHosts, type Guest, type Resources } from '../../proxmox/cluster';
import { isMissing, LostReplyError } from '../../proxmox/errors';
import { unlessBroken } from '../../proxmox/faults';
import {
  getConfig,
  getStatus,
  type GuestConfig,
  type GuestRef,
  type GuestStatus,
} from '../../proxmox/guests';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';

export interface GuestDetails {
  ref: GuestRef;
  name: string;
  config: GuestConfig;
  status: GuestStatus;
  /** Set only for Slipway's machines. This release may not know the record's distribution. */
  record?: MachineRecord;
}

export class GuestStoppedError extends SlipwayError {
  static override readonly code = 'guest-stopped';

  constructor({ name, ref }: GuestDetails) {
    super(`${name} (${ref.vmid}) is not running.`, { hint: 'Start it first.' });
  }
}

export class NoSuchGuestError extends SlipwayError {
  static override readonly code = 'no-such-guest';
}

/** The resource list lags: a new guest has no name there, or the name of its VMID's last guest. */
async function guestsNamed(
  { client }: Session,
  resources: Resources,
  wanted: string,
  signal?: AbortSignal,
): Promise<Guest[]> {
  const online = onlineHosts(resources);
  const isWanted = ({ name }: Guest): boolean => name?.toLowerCase() === wanted;
  async function withCurrentName(guest: Guest): Promise<Guest> {
    if (!online.includes(guest.host)) return guest;
    const config = await unlessBroken(getConfig(client, guest, signal));
    return { ...guest, name: config?.name ?? config?.hostname ?? guest.name };
  }
  const candidates = resources.guests.filter((guest) => !guest.name || isWanted(guest));
  return (await Promise.all(candidates.map(withCurrentName))).filter(isWanted);
}

/** By VMID, or else by name. */
export async function findGuest(
  session: Session,
  vmidOrName: string,
  signal?: AbortSignal,
): Promise<Guest> {
  const wanted = vmidOrName.trim().toLowerCase();
  const resources = await listResources(session.client, signal);
  const numbered = resources.guests.find(({ vmid }) => String(vmid) === wanted);
  if (numbered) return numbered;
  const named = await guestsNamed(session, resources, wanted, signal);
  const [guest, ...others] = named;
  if (!guest) {
    throw new NoSuchGuestError(
      `The Proxmox user or token cannot see a guest with the VMID or name ${JSON.stringify(vmidOrName)}.`,
      {
        hint: [{ action: 'inventory' }, ' lists the VMIDs and names.'],
      },
    );
  }
  if (others.length === 0) return guest;
  const vmids = listInWords(named.map(({ vmid }) => String(vmid)));
  throw new SlipwayError(`The guests ${vmids} are all named ${guest.name}.`, {
    hint: 'Use the VMID instead of the name.',
  });
}

async function readAt(
  { client }: Session,
  { vmid, host, type }: GuestRef,
  signal?: AbortSignal,
): Promise<GuestDetails> {
  const ref = { vmid, host, type };
  const [config, status] = await Promise.all([
    getConfig(client, ref, signal),
    getStatus(client, ref, signal),
  ]);
  const ownership = readRecord(vmid, config.description);
  const name = printable(config.name ?? config.hostname ?? `guest-${vmid}`);
  const record = ownership.kind === 'ours' ? ownership.record : undefined;
  return { ref, name, config, status, record };
}

/** Follows a guest that has moved to another host, even if its old host is unreachable. */
export async function readGuest(
  session: Session,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestDetails> {
  try {
    return await readAt(session, guest, signal);
  } catch (error) {
    const isSilent = error instanceof LostReplyError;
    if (!isSilent && !isMissing(error)) throw error;
    const listed = await findGuest(session, String(guest.vmid), signal);
    if (isSilent && listed.host === guest.host) throw error;
    return readAt(session, listed, signal);
  }
}

export async function readRunningGuest(
  session: Session,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestDetails> {
  const details = await readGuest(session, guest, signal);
  if (details.status.status !== 'running') throw new GuestStoppedError(details);
  return details;
}
