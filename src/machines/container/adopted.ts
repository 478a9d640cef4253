/** Saves and restores the original config of an adopted container. */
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

/** The keys that a spec sets. Other recorded keys are ignored, because the notes are editable. */
export const MANAGED_KEYS = ['hostname', 'cores', 'memory', 'onboot', 'nameserver', 'searchdomain'];
/** The privileges needed to change those keys and to restart the container. */
export const ADOPTION_PRIVILEGES = [
  ...['VM.Config.Options', 'VM.Config.Network', 'VM.Config.CPU', 'VM.Config.Memory'],
  'VM.PowerMgmt',
];
const RECORD_COPY = `${WORK_FOLDER}/adopted`;
// Proxmox's default. Proxmox does not allow deleting the `memory` key.
const DEFAULT_MEMORY = '512';

export function adoptedFrom(config: GuestConfig): Adopted {
  const former = Object.entries(config).filter(([key]) => [...MANAGED_KEYS, 'tags'].includes(key));
  return { config: Object.fromEntries(former), rawKeys: missingRawKeys(config.lxc) };
}

/** If the notes are overwritten, this copy still shows that Slipway must not delete the guest. */
export function keepRecordCopy(shell: Shell, record: MachineRecord): Promise<void> {
  return shell.writeFile({ path: RECORD_COPY, content: writeRecord(record), mode: '0600' });
}

/** Undefined only if no copy exists, because undefined lets Slipway delete the container. */
export async function readRecordCopy(shell: Shell): Promise<MachineRecord | undefined> {
  if (!(await shell.exists(RECORD_COPY))) return undefined;
  const ownership = readRecord(0, await shell.readFile(RECORD_COPY));
  if ('record' in ownership && ownership.record.adopted) return ownership.record;
  throw new SlipwayError(
    `The ${shell.machine} was adopted, but neither its notes nor ${RECORD_COPY} contain its original settings.`,
    {
      hint: 'Restore its notes or that file from a Proxmox backup, then adopt the container again.',
    },
  );
}

export function withLinkDown(net0: string | undefined, isDown: boolean): string {
  return formatProperties({ ...parseProperties(net0 ?? ''), link_down: isDown ? 1 : undefined });
}

/** The settings that differ from before the adoption. NICs that came from the spec are removed. */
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

/** The tags from before the adoption, plus any that were added in Proxmox since. */
export function formerTags({ config, record }: OwnedState): string | undefined {
  const ours = tagsOf(record);
  const added = splitTags(config.tags).filter((tag) => !ours.includes(tag.toLowerCase()));
  return [...new Set([...splitTags(record.adopted?.config.tags), ...added])].join(';') || undefined;
}

/** The parameters for one write that sets these keys, and deletes those without a value. */
function paramsFor(values: Record<string, unknown>): Parameters {
  const deleted = Object.keys(values).filter((key) => !values[key]);
  const set = Object.entries(values).filter(([key]) => !deleted.includes(key));
  const params = Object.fromEntries(set.map(([key, value]) => [key, String(value)]));
  return deleted.length > 0 ? { ...params, delete: deleted.join() } : params;
}

/** Keeps Slipway's tags for now, because the next run finds the container by them. */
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
      `The Proxmox user or token may not remove Slipway's tags from the container ${guest.ref.vmid}. An administrator can remove them.`,
    );
  });
}
