/** Deletes what Slipway installed for an add-on, and nothing else. */
import { z } from 'zod';
import type { KubernetesApi } from '../kubernetes/api';
import { parseManifest } from '../kubernetes/manifest';
import type { KubernetesObject } from '../kubernetes/objects';
import { retryWhileTransient } from '../kubernetes/waits';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { NotYet } from '../support/wait';
import { readRevision, releasesIn, type ReleaseName } from './helm/history';
import { uninstallRelease } from './helm/release';
import type { HelmTarget } from './helm/workspace';
import {
  describeObject,
  findLive,
  referenceTo,
  type Inventories,
  type Inventory,
  type Item,
} from './inventory';
import { managerOf, marksOf } from './managers';

export interface Removal {
  /** In the order of their deletion. */
  items: { object: KubernetesObject; uid: string }[];
  release?: ReleaseName & { revision: number; objects: KubernetesObject[] };
  /** The objects whose deletion may also delete data, each with an explanation. */
  data: { name: string; summary: string }[];
  /** The objects that are kept, and why. */
  kept: string[];
}

const DATA = new Map([
  ['Namespace', 'with everything in it, no matter who created it'],
  ['CustomResourceDefinition', 'with every object of that kind'],
  ['PersistentVolumeClaim', 'whose volume may be deleted with it'],
  ['PersistentVolume', 'whose disk may be deleted with it'],
]);
const FOUNDATIONS = ['CustomResourceDefinition', 'Namespace'];

const definitionSchema = z.object({
  spec: z.object({ group: z.string(), names: z.object({ kind: z.string() }) }),
});
const deletesClaims = z.object({
  kind: z.literal('StatefulSet'),
  spec: z.object({
    persistentVolumeClaimRetentionPolicy: z.object({ whenDeleted: z.literal('Delete') }),
  }),
});

function dataWith(object: KubernetesObject, content: unknown): Removal['data'] {
  const isCustom = /\..*\//.test(object.apiVersion) && !/\.k8s\.io\//.test(object.apiVersion);
  const reason =
    DATA.get(object.kind) ??
    (deletesClaims.safeParse(content).success
      ? 'which deletes its PersistentVolumeClaims'
      : undefined) ??
    (isCustom
      ? 'whose operator may delete the resources that it created for this object'
      : undefined);
  const name = describeObject(object);
  return reason ? [{ name, summary: `${name}, ${reason}` }] : [];
}

/** Another add-on that shares the object, or has objects in that namespace or of that kind. */
function userOf(
  { object, uid }: Omit<Item, 'isOwned'>,
  content: unknown,
  others: Inventories,
): string | undefined {
  const namespace = object.kind === 'Namespace' ? object.metadata.name : undefined;
  const defined = definitionSchema.safeParse(content).data?.spec;
  const uses = ({ uid: other, object: { apiVersion, kind, metadata } }: Item): boolean =>
    (uid !== undefined && other === uid) ||
    (namespace !== undefined && metadata.namespace === namespace) ||
    (kind === defined?.names.kind && apiVersion.startsWith(`${defined.group}/`));
  return [...others].find(
    ([, { items, release }]) => items.some(uses) || (namespace && release?.namespace === namespace),
  )?.[0];
}

/** A release that the user or an earlier Slipway installed has no inventory. */
async function tenantOf(
  api: KubernetesApi,
  { kind, metadata }: Item['object'],
  own: ReleaseName | undefined,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const names = kind === 'Namespace' ? await releasesIn(api, metadata.name, signal) : [];
  const other = names.find((name) => name !== own?.name || metadata.name !== own.namespace);
  return other && `the release ${other} is in that namespace`;
}

function whyKept(
  item: Item,
  live: { metadata: { uid?: string } },
  others: Inventories,
): string | undefined {
  if (item.isOwned && !item.uid)
    return 'its install did not finish, so someone else may have created it';
  if (!item.isOwned || item.uid !== live.metadata.uid) return 'Slipway did not create it';
  const manager = 'meta.helm.sh/release-name' in marksOf(live) ? 'Helm' : managerOf(live);
  if (manager) return `${manager} manages it`;
  const user = userOf(item, live, others);
  return user && `${user} uses it`;
}

function refusal(release: ReleaseName, reason: string): SlipwayError {
  return new SlipwayError(
    `Slipway will not uninstall the release ${release.name}, because ${reason}.`,
    {
      hint: `If you are sure, run \`helm uninstall ${release.name} -n ${release.namespace}\`.`,
    },
  );
}

async function addRelease(
  api: KubernetesApi,
  { own, others }: { own: NonNullable<Inventory['release']>; others: Inventories },
  removal: Removal,
  signal: AbortSignal | undefined,
): Promise<void> {
  const running = await readRevision(api, own, signal);
  if (!running) return;
  const { name, namespace, firstDeployed = running.info.first_deployed } = own;
  if (!own.isOwned || firstDeployed !== running.info.first_deployed)
    throw refusal(own, 'Slipway did not install it');
  const objects: KubernetesObject[] = [];
  for (const object of parseManifest(running.manifest, `The manifest of the release ${name}`)) {
    if (marksOf(object)['helm.sh/resource-policy'] === 'keep') {
      removal.kept.push(`${describeObject(object)}: its chart keeps it`);
      continue;
    }
    // Argo CD marks the objects that it takes over, and leaves helm's record as it was.
    const metadata = { ...object.metadata, namespace: object.metadata.namespace || namespace };
    const live = await findLive(api, { ...object, metadata }, signal);
    const manager = managerOf(object) ?? managerOf(live);
    if (manager) throw refusal(own, `${manager} manages it`);
    const user = userOf({ object, uid: live?.metadata.uid }, object, others);
    if (user) throw refusal(own, `${user} uses its ${describeObject(object)}`);
    const tenant = await tenantOf(api, object, own, signal);
    if (tenant)
      throw refusal(own, `the release includes the ${describeObject(object)}, and ${tenant}`);
    objects.push(referenceTo(object));
    removal.data.push(...dataWith(object, object));
  }
  removal.release = { name, namespace, revision: running.version, objects };
}

/** Changes nothing. */
export async function planRemoval(
  api: KubernetesApi,
  addon: string,
  inventories: Inventories,
  signal: AbortSignal | undefined,
): Promise<Removal> {
  const { items = [], release } = inventories.get(addon) ?? {};
  const others = new Map([...inventories].filter(([name]) => name !== addon));
  const removal: Removal = { items: [], data: [], kept: [] };
  const rank = ({ object }: Item): number => FOUNDATIONS.indexOf(object.kind);
  for (const item of items.toReversed().sort((a, b) => rank(a) - rank(b))) {
    const live = await findLive(api, item.object, signal);
    if (!live) continue;
    const object = referenceTo(item.object);
    const reason = whyKept(item, live, others) ?? (await tenantOf(api, object, release, signal));
    if (reason) {
      removal.kept.push(`${describeObject(object)}: ${reason}`);
    } else if (item.uid) {
      removal.items.push({ object, uid: item.uid });
      removal.data.push(...dataWith(object, live));
    }
  }
  if (release) await addRelease(api, { own: release, others }, removal, signal);
  return removal;
}

function deleteItem(
  api: KubernetesApi,
  { object, uid }: Removal['items'][number],
  activity: Activity,
): Promise<void> {
  const { signal } = activity;
  const label = describeObject(object);
  const wait = {
    what: `${label} to be deleted`,
    hint: 'Check its finalizers with kubectl, then run the command again.',
  };
  const isThere = async (): Promise<boolean> =>
    (await findLive(api, object, signal))?.metadata.uid === uid;
  return retryWhileTransient(wait, activity, async () => {
    // By default the API leaves the pods of a Job behind.
    if (await isThere())
      await api.delete(`${await api.pathOf(object, signal)}?propagationPolicy=Background`, signal);
    if (await isThere()) return new NotYet('It still exists.');
    activity.log(`Deleted ${label}`);
    return undefined;
  });
}

/** Deletes the objects first, because their deletion may need the release's controller. */
export async function remove(
  target: HelmTarget & { api: KubernetesApi },
  { items, release }: Removal,
  activity: Activity,
): Promise<void> {
  const { api } = target;
  const running = release && (await readRevision(api, release, activity.signal));
  if (running && running.version !== release.revision) {
    throw new SlipwayError(`The release ${release.name} has changed since the plan.`, {
      hint: 'Nothing was deleted. Run the command again for a new plan.',
    });
  }
  for (const item of items) await deleteItem(api, item, activity);
  if (running) await uninstallRelease(target, release, activity);
}
