/** The config of a container that Slipway did not make: what it had, and how it gets that back. */
import type { ProxmoxClient } from '../../proxmox/client';
import { refusedTagIn } from '../../proxmox/errors';
import { formatProperties, parseProperties } from '../../proxmox/properties';
import type { Activity } from '../../support/activity';
import type { Detail } from '../../support/differences';
import { SlipwayError } from '../../support/errors';
import { slotOf } from '../networkInterface';
import { editOwned, type GuestConfig, type OwnedGuest, type OwnedState } from '../owned';
import { WORK_FOLDER } from '../preparation';
import { readRecord, withoutRecord, writeRecord, type Adopted } from '../record';
import type { MachineRecord } from '../record';
import { macOf } from '../settings/nic';
import type { Parameters } from '../settings/setting';
import { tagsOf } from '../settings/tags';
import type { Shell } from '../shell';
import { missingRawKeys } from './config';

/** The keys that a spec sets. Anyone who may edit the notes can name others, which are ignored. */
export const MANAGED_KEYS = ['hostname', 'cores', 'memory', 'onboot', 'nameserver', 'searchdomain'];
/** What changing them, and restarting the container, takes. */
export const ADOPTION_PRIVILEGES = [
  ...['VM.Config.Options', 'VM.Config.Network', 'VM.Config.CPU', 'VM.Config.Memory'],
  'VM.PowerMgmt',
];
const RECORD_COPY = `${WORK_FOLDER}/adopted`;
// Proxmox's default. It does not let the key be deleted.
const DEFAULT_MEMORY = '512';

export function adoptedFrom(config: GuestConfig): Adopted {
  const former = Object.entries(config).filter(([key]) => [...MANAGED_KEYS, 'tags'].includes(key));
  return { config: Object.fromEntries(former), rawKeys: missingRawKeys(config.lxc) };
}

/** Tells that the container is not Slipway's to delete, should its notes be overwritten. */
export function keepRecordCopy(shell: Shell, record: MachineRecord): Promise<void> {
  return shell.writeFile({ path: RECORD_COPY, content: writeRecord(record), mode: '0600' });
}

/** Undefined only if there is none, since that makes the container one that Slipway may delete. */
export async function readRecordCopy(shell: Shell): Promise<MachineRecord | undefined> {
  if (!(await shell.exists(RECORD_COPY))) return undefined;
  const ownership = readRecord(0, await shell.readFile(RECORD_COPY));
  if ('record' in ownership && ownership.record.adopted) return ownership.record;
  throw new SlipwayError(
    `The ${shell.machine} was adopted, but neither its notes nor ${RECORD_COPY} tell its former settings.`,
    { hint: 'Put its notes or that file back from a Proxmox backup, and adopt it again.' },
  );
}

export function withLinkDown(net0: string | undefined, isDown: boolean): string {
  return formatProperties({ ...parseProperties(net0 ?? ''), link_down: isDown ? 1 : undefined });
}

/** The keys that differ from what it had. The NICs that it got from the spec go. */
export function formerSettings({ config, record }: OwnedState): Detail[] {
  const former: Partial<GuestConfig> = { memory: DEFAULT_MEMORY, ...record.adopted?.config };
  const { net0 } = config;
  const isDown = parseProperties(net0 ?? '').link_down === '1';
  const details = [
    ...MANAGED_KEYS.map((key) => ({ key, from: config[key], to: former[key] })),
    { key: 'net0', from: net0, to: isDown ? withLinkDown(net0, false) : net0 },
    ...(record.nics ?? [])
      .filter((nic) => macOf(config, slotOf(nic)) === nic.mac)
      .map((nic) => ({ key: slotOf(nic), from: config[slotOf(nic)], to: undefined })),
  ];
  return details.filter(({ from, to }) => from !== to);
}

function splitTags(tags = ''): string[] {
  return tags.split(/[;, ]+/).filter(Boolean);
}

/** With those that were added in Proxmox since. */
export function formerTags({ config, record }: OwnedState): string | undefined {
  const ours = tagsOf(record);
  const added = splitTags(config.tags).filter((tag) => !ours.includes(tag.toLowerCase()));
  return [...new Set([...splitTags(record.adopted?.config.tags), ...added])].join(';') || undefined;
}

/** One write that sets these keys, and deletes those without a value. */
function paramsFor(values: Record<string, unknown>): Parameters {
  const deleted = Object.keys(values).filter((key) => !values[key]);
  const set = Object.entries(values).filter(([key]) => !deleted.includes(key));
  const params = Object.fromEntries(set.map(([key, value]) => [key, String(value)]));
  return deleted.length > 0 ? { ...params, delete: deleted.join() } : params;
}

/** Its tags stay for now, since they let the next run find it. */
export async function restoreSettings(
  client: ProxmoxClient,
  guest: OwnedGuest,
  { signal }: Activity,
): Promise<void> {
  const edit = (current: OwnedState): { params: Parameters } => {
    const values = Object.fromEntries(formerSettings(current).map(({ key, to }) => [key, to]));
    return { params: paramsFor(values) };
  };
  await editOwned(client, guest, edit, signal);
}

/** After this one write, the container is no longer Slipway's. */
export async function removeRecord(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const write = (withTags: boolean): Promise<unknown> => {
    const edit = (current: OwnedState): { params: Parameters } => {
      const description = withoutRecord(current.record, current.config.description);
      const tags = formerTags(current);
      const retags = withTags && tags !== current.config.tags;
      return { params: paramsFor({ description, ...(retags && { tags }) }) };
    };
    return editOwned(client, guest, edit, activity.signal);
  };
  await write(true).catch(async (error: unknown) => {
    if (refusedTagIn(error) === undefined) throw error;
    await write(false);
    activity.warn(
      `Proxmox did not let this login take Slipway's tags off the container ${guest.ref.vmid}. An administrator can remove them.`,
    );
  });
}
