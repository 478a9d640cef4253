/** Installs one add-on, and keeps its inventory. */
import type { KubernetesApi } from '../kubernetes/api';
import type { KubernetesObject } from '../kubernetes/objects';
import { retryWhileTransient } from '../kubernetes/waits';
import type { Activity } from '../support/activity';
import type { Addon, AddonTarget } from './addon';
import { isDeployed, readRevision, type Revision } from './helm/history';
import {
  describeObject,
  findLive,
  readInventories,
  referenceTo,
  writeInventory,
  type Inventories,
  type Inventory,
  type Item,
} from './inventory';
import { NO_SECRETS } from './secretTexts';
import { revealValues } from './values';

/** The state of an add-on in the cluster. */
export interface Presence {
  /** A control plane's record lists the add-on. */
  isRecorded: boolean;
  inventory?: Inventory;
  running?: Revision;
  /** Every one of its objects exists. */
  hasObjects?: boolean;
}

/** Whether the add-on belongs to Flux or Argo CD, or can be handed over without another install. */
export function isLeftAlone({ once, release }: Addon, presence: Presence): boolean {
  const { isRecorded, inventory, running, hasObjects = false } = presence;
  if (!once) return once === undefined && inventory?.state === 'handed-over';
  if (isRecorded) return true;
  if (inventory) return inventory.state !== 'installing';
  return release ? isDeployed(running) : hasObjects;
}

function reading<T>(addon: Addon, activity: Activity, read: () => Promise<T>): Promise<T> {
  const wait = { what: `the API to report the state of ${addon.name}`, hint: 'Apply again.' };
  return retryWhileTransient(wait, activity, read);
}

async function findUids(
  api: KubernetesApi,
  objects: KubernetesObject[],
  signal: AbortSignal | undefined,
): Promise<(string | undefined)[]> {
  const uids: (string | undefined)[] = [];
  for (const object of objects) uids.push((await findLive(api, object, signal))?.metadata.uid);
  return uids;
}

/** Slipway owns an object that is new, or that it created earlier, even for another add-on. */
function claim(
  objects: KubernetesObject[],
  uids: (string | undefined)[],
  all: Inventories,
): Item[] {
  const owned = [...all.values()].flatMap(({ items }) => items).filter(({ isOwned }) => isOwned);
  // An interrupted install has recorded no UIDs.
  const known = new Set(owned.map(({ uid, object }) => uid ?? describeObject(object)));
  return objects.map((object, index) => {
    const uid = uids[index];
    const isOwned = uid === undefined || known.has(uid) || known.has(describeObject(object));
    return { object: referenceTo(object), uid, isOwned };
  });
}

/** An object that was removed from the manifest stays in the cluster, and so in the inventory. */
function withEarlier(items: Item[], earlier: Item[] = []): Item[] {
  const current = new Set(items.flatMap(({ uid, object }) => [uid, describeObject(object)]));
  const left = earlier.filter(({ uid, object }) => {
    return !current.has(uid) && !current.has(describeObject(object));
  });
  return [...left, ...items];
}

function claimRelease({ release }: Addon, presence: Presence): Inventory['release'] {
  if (!release) return undefined;
  const { name, namespace } = release;
  const { running, inventory, isRecorded } = presence;
  const earlier = inventory?.release;
  if (!running) return { name, namespace, isOwned: true, secretKeys: [] };
  // Older Slipway releases kept no inventory, and their records do not say who created a release.
  if (!earlier) return { name, namespace, isOwned: isRecorded && !inventory, secretKeys: [] };
  const made = earlier.firstDeployed ?? running.info.first_deployed;
  const isSame = earlier.namespace === namespace && made === running.info.first_deployed;
  return isSame ? earlier : { name, namespace, isOwned: false, secretKeys: [] };
}

/** Needs neither the add-on's files nor its secrets. */
export function isLeftAloneIn(
  api: KubernetesApi,
  addon: Addon,
  activity: Activity,
): Promise<boolean> {
  const { signal } = activity;
  return reading(addon, activity, async () => {
    const inventory = (await readInventories(api, signal)).get(addon.name);
    const running = addon.release && (await readRevision(api, addon.release, signal));
    return isLeftAlone(addon, { isRecorded: false, inventory, running });
  });
}

/** Changes only the add-on's inventory. */
export async function handOver(
  addon: Addon,
  api: KubernetesApi,
  activity: Activity,
): Promise<void> {
  const all = await reading(addon, activity, () => readInventories(api, activity.signal));
  const inventory: Inventory = { items: [], ...all.get(addon.name), state: 'handed-over' };
  await writeInventory(api, addon.name, inventory, activity);
}

/** Returns whether the add-on is now handed over to Flux or Argo CD. */
export async function installAddon(
  addon: Addon,
  target: AddonTarget,
  isRecorded: boolean,
  activity: Activity,
): Promise<boolean> {
  if (!addon.release && !addon.objects) {
    await addon.install(target, activity);
    return false;
  }
  const { api, secrets = NO_SECRETS } = target;
  const { signal } = activity;
  const { name, release, once = false } = addon;
  const objects = (await addon.objects?.(secrets)) ?? [];
  const look = (): Promise<{ running?: Revision; uids: (string | undefined)[] }> =>
    reading(addon, activity, async () => ({
      running: release && (await readRevision(api, release, signal)),
      uids: await findUids(api, objects, signal),
    }));

  const all = await reading(addon, activity, () => readInventories(api, signal));
  const inventory = all.get(name);
  const { running, uids } = await look();
  const presence = { isRecorded, inventory, running, hasObjects: uids.every(Boolean) };
  const claimed = claim(objects, uids, all);
  const items = withEarlier(claimed, inventory?.items);
  if (isLeftAlone(addon, presence)) {
    await writeInventory(api, name, { ...inventory, items, state: 'handed-over' }, activity);
    return true;
  }

  const state = inventory?.state ?? (isRecorded ? 'installed' : 'installing');
  const ownRelease = claimRelease(addon, presence);
  await writeInventory(api, name, { state, items, release: ownRelease }, activity);
  await addon.install(target, activity);

  const after = await look();
  const made = claimed.map((item, index) => ({ ...item, uid: after.uids[index] }));
  const revision = release && {
    firstDeployed: after.running?.info.first_deployed,
    revision: after.running?.version,
    secretKeys: revealValues({}, release, secrets).secretKeys,
  };
  const finished: Inventory = {
    state: once ? 'handed-over' : 'installed',
    items: withEarlier(made, inventory?.items),
    release: ownRelease && { ...ownRelease, ...revision },
  };
  await writeInventory(api, name, finished, activity);
  return once;
}
