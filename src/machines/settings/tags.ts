/** Tags only help to find guests, so a refused tag never stops a run. */
import type { ProxmoxClient } from '../../proxmox/client';
import { refusedTagIn } from '../../proxmox/errors';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { editOwned, type OwnedGuest } from '../owned';
import { clusterTag, SLIPWAY_TAG, type MachineRecord } from '../record';
import type { MachineSetting } from './setting';

/** Proxmox lowercases and sorts tags, so they are compared that way. */
function normalize(tags: readonly string[]): string[] {
  return [...new Set(tags.map((tag) => tag.toLowerCase()))].sort();
}

export function tagsOf(record: MachineRecord): string[] {
  return normalize([SLIPWAY_TAG, clusterTag(record.cluster.name), ...record.settings.tags]);
}

function isSameSet(some: readonly string[], others: readonly string[]): boolean {
  return normalize(some).join() === normalize(others).join();
}

/** Tags that were refused are tried again only when the spec's tags change. */
function stillRefused(before: MachineRecord, after: MachineRecord): string[] {
  return isSameSet(tagsOf(before), tagsOf(after)) ? (before.refusedTags ?? []) : [];
}

/**
 * The `tags` value that a guest should get, or undefined if it already has that value. Keeps tags
 * that were added in Proxmox. Drops a template's tags, and tags that were removed from the spec.
 * Does not touch the `refused` tags.
 */
function retag(
  current: string | undefined,
  before: MachineRecord,
  after: MachineRecord,
  refused: readonly string[] = stillRefused(before, after),
): string | undefined {
  const present = (current ?? '').split(/[;, ]+/).filter(Boolean);
  const wasOurs = before.clone ? normalize(present) : tagsOf(before);
  const staying = present.filter((tag) => {
    return refused.includes(tag.toLowerCase()) || !wasOurs.includes(tag.toLowerCase());
  });
  const wanted = [...tagsOf(after).filter((tag) => !refused.includes(tag)), ...staying];
  return isSameSet(wanted, present) ? undefined : [...new Set(wanted)].join(';');
}

/**
 * Gives a guest the tags of `wanted`, as far as Proxmox allows. This is separate from the create
 * call, where Proxmox refuses even permitted restricted tags, and a pool's privileges do not apply
 * yet.
 */
export async function applyTags(
  client: ProxmoxClient,
  guest: OwnedGuest,
  wanted: MachineRecord,
  activity: Activity,
): Promise<OwnedGuest> {
  const known = stillRefused(guest.record, wanted);
  const refused = [...known];
  // Proxmox reports one refused tag at a time, and may half apply a write with other settings.
  const write = (): Promise<OwnedGuest> =>
    editOwned(
      client,
      guest,
      ({ config, record }) => {
        const tags = retag(config.tags, record, wanted, refused);
        return tags === undefined ? {} : { params: tags ? { tags } : { delete: 'tags' } };
      },
      activity.signal,
    ).catch((error: unknown) => {
      const tag = refusedTagIn(error)?.toLowerCase();
      if (tag === undefined || refused.includes(tag)) throw error;
      refused.push(tag);
      return write();
    });
  const tagged = await write();

  const news = normalize(refused.slice(known.length));
  if (news.length > 0) {
    activity.warn(
      `The Proxmox user or token may not change the ${news.length > 1 ? 'tags' : 'tag'} ${listInWords(news)} on ${wanted.name}. The machine still works. An administrator can edit its tags, or allow them in User Tag Access and Registered Tags under Datacenter > Options.`,
    );
  }
  const { tags } = wanted.settings;
  const missing = tagsOf(wanted).filter((tag) => refused.includes(tag));
  const { settings, refusedTags = [] } = tagged.record;
  if (isSameSet(settings.tags, tags) && isSameSet(refusedTags, missing)) return tagged;
  return editOwned(
    client,
    guest,
    ({ record }) => ({
      record: {
        settings: { ...record.settings, tags },
        refusedTags: missing.length > 0 ? missing : undefined,
      },
    }),
    activity.signal,
  );
}

export const tagsSetting: MachineSetting = {
  diff({ config, record }, wanted) {
    const [from, to] = [config.tags, retag(config.tags, record, wanted)];
    if (to === undefined) return [];
    const privileges = ['VM.Config.Options'];
    return [{ setting: 'tags', from, to, impact: 'live', privileges, summary: 'set its tags' }];
  },
};
