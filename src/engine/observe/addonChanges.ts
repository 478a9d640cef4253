/** Inspects the add-ons' secrets, and compares changed add-ons with what the cluster has. */
import type { Addon } from '../../addons/addon';
import { compareRelease, compareSecret, type Comparison } from '../../addons/compare';
import { readRevision } from '../../addons/helm/history';
import { wantedVersion } from '../../addons/helmAddon';
import { isLeftAlone, type Presence } from '../../addons/install';
import { findLive, type Inventories } from '../../addons/inventory';
import { secretSource, type SecretSource } from '../../addons/secretTexts';
import { inWords } from '../../addons/specAddons';
import { revealValues } from '../../addons/values';
import type { KubernetesApi } from '../../kubernetes/api';
import { MASKED } from '../../machines/system';
import type { Problem } from '../../spec/model';
import { error, formatPath, warning } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { UNKNOWN } from '../../support/differences';
import { UnusableSecretError, type SecretReader } from '../../tools/secretReader';
import {
  entriesFor,
  hasOtherSecrets,
  secretDigestsIn,
  staysHandedOver,
} from '../model/addonRecord';
import type { ObservedMachine } from '../model/machines';

export interface Inspection {
  addon: Addon;
  source: SecretSource;
  isRecorded: boolean;
  problems: Problem[];
}

/** A decrypted file can be checked only here, since `validate` runs no sops. */
async function checkDecrypted(addon: Addon, source: SecretSource): Promise<Problem[]> {
  try {
    if (addon.release) revealValues({}, addon.release, source);
    await addon.objects?.(source);
    return [];
  } catch (fault) {
    return [error(addon.path ?? ['addons'], inWords(fault))];
  }
}

export async function inspectSecrets(
  addon: Addon,
  { machines, secretReader }: { machines: ObservedMachine[]; secretReader: SecretReader },
  activity: Activity,
): Promise<Inspection> {
  const entries = entriesFor(addon.name, machines);
  const isRecorded = entries.length > 0;
  const isSettled = staysHandedOver(addon, machines) || (addon.once && isRecorded);
  const secrets = isSettled ? [] : (addon.secrets ?? []);
  const texts: (string | undefined)[] = [];
  const problems: Problem[] = [];
  for (const secret of secrets) {
    const found = await secretReader.peek(secret, activity);
    texts.push(typeof found === 'string' ? found : undefined);
    if (typeof found === 'string') continue;
    if (found instanceof UnusableSecretError) {
      problems.push(error(secret.path, inWords(found)));
    } else if (secretDigestsIn(entries).length > 0) {
      const message = `The secrets of ${addon.name} were not compared with those that the cluster was given. ${found.message}`;
      problems.push({ ...warning(secret.path, message), code: 'not-checked' });
    }
  }
  const source = secretSource(secrets, texts, activity.conceal);
  const read = texts.filter((text) => text !== undefined);
  if (secrets.length === 0 || read.length < secrets.length)
    return { addon, source, isRecorded, problems };
  problems.push(...(await checkDecrypted(addon, source)));
  const hasChangedSecrets = await hasOtherSecrets(entries, read);
  return { addon: { ...addon, hasChangedSecrets }, source, isRecorded, problems };
}

/** The same add-on, marked so that the run only records it as handed over. */
function handedOver(addon: Addon): Addon {
  return {
    ...addon,
    summary: 'Already installed, so it is handed over to Flux or Argo CD unchanged',
    isHandedOver: true,
    tools: [],
    secrets: [],
  };
}

/** Only the restored cluster shows whether it has an add-on that was handed over. */
export function inRestore(addon: Addon, before: ObservedMachine[]): Addon {
  if (!addon.once && !staysHandedOver(addon, before)) return addon;
  const summary =
    'Handed over to Flux or Argo CD as it is in the backup. If the backup lacks it, Slipway installs it first';
  return { ...addon, summary, once: true, mayBeInBackup: true };
}

function withDetails(inspection: Inspection, { details, problems }: Comparison): Inspection {
  const { addon } = inspection;
  const secrets = { key: formatPath(addon.path ?? []), from: MASKED, to: MASKED };
  const namesSecret = details.some(({ to }) => to === MASKED);
  const all = addon.hasChangedSecrets && !namesSecret ? [...details, secrets] : details;
  return {
    ...inspection,
    addon: { ...addon, details: all },
    problems: [...inspection.problems, ...problems],
  };
}

/** The fallback for when the cluster cannot be queried. */
export function withoutCluster(inspection: Inspection): Inspection {
  const { addon, isRecorded } = inspection;
  if (isLeftAlone(addon, { isRecorded })) return { ...inspection, addon: handedOver(addon) };
  const keys = isRecorded && addon.release ? addon.release.path : undefined;
  const to = addon.release?.settings.version;
  const details = keys && to ? [{ key: formatPath([...keys, 'version']), from: UNKNOWN, to }] : [];
  return withDetails(inspection, { details, problems: [] });
}

async function compareObjects(
  api: KubernetesApi,
  { addon, source }: Inspection,
  signal: AbortSignal | undefined,
): Promise<Comparison> {
  const { path = [] } = addon;
  const [secret] = (path[1] === 'secrets' && (await addon.objects?.(source))) || [];
  const live = secret && (await findLive(api, secret, signal));
  if (live) return compareSecret(path, secret, live);
  return { details: (await addon.compare?.(api, signal)) ?? [], problems: [] };
}

/** Also false if the plan does not know the add-on's objects. */
async function hasEveryObject(
  api: KubernetesApi,
  { addon, source }: Inspection,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const { url, objects: known } = addon.contents ?? {};
  const objects = (url ? known : await addon.objects?.(source)) ?? [];
  for (const object of objects) if (!(await findLive(api, object, signal))) return false;
  return objects.length > 0;
}

export async function inCluster(
  inspection: Inspection,
  { api, inventories }: { api: KubernetesApi; inventories: Inventories },
  signal: AbortSignal | undefined,
): Promise<Inspection> {
  const { addon, source, isRecorded } = inspection;
  const { release, name } = addon;
  const running = release && (await readRevision(api, release, signal));
  const presence: Presence = { isRecorded, inventory: inventories.get(name), running };
  if (addon.once && !release) presence.hasObjects = await hasEveryObject(api, inspection, signal);
  if (isLeftAlone(addon, presence)) return { ...inspection, addon: handedOver(addon) };
  if (!release) return withDetails(inspection, await compareObjects(api, inspection, signal));
  const summary = addon.describe?.(wantedVersion(release, running)) ?? addon.summary;
  const described = { ...inspection, addon: { ...addon, summary } };
  return withDetails(described, compareRelease(release, presence, source));
}
