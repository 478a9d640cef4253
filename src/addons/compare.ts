/** What installing an add-on would change, key by key. No secret is shown. */
import { z } from 'zod';
import type { KubernetesObject } from '../kubernetes/objects';
import { mask } from '../machines/mask';
import { MASKED } from '../machines/system';
import type { Problem, SpecPath } from '../spec/model';
import { error, formatPath, warning } from '../spec/problems';
import { differences, dottedKey, UNKNOWN, type Detail } from '../support/differences';
import type { Revision } from './helm/history';
import { upgradeProblem, wantedVersion, type WantedRelease } from './helmAddon';
import type { Presence } from './install';
import type { SecretSource } from './secretTexts';
import { revealValues, valueSecrets } from './values';

export interface Comparison {
  details: Detail[];
  problems: Problem[];
}

function isWithin(key: string, parent: string): boolean {
  return key === parent || key.startsWith(`${parent}.`) || key.startsWith(`${parent}[`);
}

function touches(key: string, keys: string[]): boolean {
  return keys.some((other) => isWithin(key, other) || isWithin(other, key));
}

function below(path: SpecPath, { key, ...values }: Detail): Detail {
  return { key: `${formatPath(path)}${key.startsWith('[') ? '' : '.'}${key}`, ...values };
}

/** Masks by key name too, because the values may contain a plain-text password. */
function hiding({ key, from, to }: Detail, masks: { from?: string; to?: string }): Detail {
  const name = key.slice(key.lastIndexOf('.') + 1);
  const shown = (value: unknown): unknown => mask({ [key]: { [name]: value } })[key]?.[name];
  return {
    key,
    ...(from !== undefined && { from: masks.from ?? shown(from) }),
    ...(to !== undefined && { to: masks.to ?? shown(to) }),
  };
}

function valueDetails(
  release: WantedRelease,
  running: Revision,
  { inventory, isRecorded }: Presence,
  source: SecretSource,
): Detail[] {
  const { values, secretKeys } = revealValues(release.values, release, source);
  const hasUnread = valueSecrets(release).some((secret) => source.textOf(secret) === undefined);
  const { revision, secretKeys: earlierKeys = [] } = inventory?.release ?? {};
  // Older Slipway releases kept no inventory, and put no secrets into values.
  const isOurs = inventory ? revision === running.version : isRecorded;
  return differences(running.config ?? {}, values).flatMap((detail) => {
    const { key, from, to } = detail;
    const [isSecret, wasSecret] = [touches(key, secretKeys), touches(key, earlierKeys)];
    const isUnchecked = hasUnread && wasSecret && (isSecret || to === undefined);
    if (key === '' || isUnchecked || touches(key, release.lateKeys ?? [])) return [];
    // If someone else created the revision, Slipway cannot know which of its values are secret.
    const earlier = isOurs || typeof from === 'boolean' ? undefined : UNKNOWN;
    const masks = {
      from: isSecret || wasSecret ? MASKED : earlier,
      to: isSecret ? MASKED : undefined,
    };
    return below([...release.path, 'values'], hiding(detail, masks));
  });
}

export function compareRelease(
  release: WantedRelease,
  presence: Presence,
  source: SecretSource,
): Comparison {
  const { running } = presence;
  if (!running) return { details: [], problems: [] };
  const { path, source: chart } = release;
  const from = running.chart.metadata.version ?? UNKNOWN;
  const hasVersions = chart.kind === 'repository' || chart.kind === 'oci';
  const to = hasVersions ? (wantedVersion(release, running) ?? 'the newest') : from;
  const details = [
    ...differences(from, to, formatPath([...path, 'version'])),
    ...valueDetails(release, running, presence, source),
  ];
  const problems = [upgradeProblem(release, running) ?? []].flat();
  if (!presence.isRecorded && !presence.inventory) {
    const message = `The cluster has a release ${release.name} that Slipway has no record of, and applying this spec replaces its values. If Flux or Argo CD manages it, set "once: true".`;
    problems.push(warning(path, message));
  }
  return { details, problems };
}

const secretSchema = z.object({
  type: z.string().default('Opaque'),
  data: z.record(z.string(), z.string()).default({}),
});

/** Compares an entry of `addons.secrets`. A value that could not be read is empty in `wanted`. */
export function compareSecret(path: SpecPath, wanted: KubernetesObject, live: unknown): Comparison {
  const [had, has] = [secretSchema.parse(live), secretSchema.parse(wanted)];
  const details = Object.entries(has.data)
    .filter(([key, value]) => value !== '' && had.data[key] !== value)
    .map(([key]) => ({
      key: dottedKey(formatPath([...path, 'data']), key),
      ...(Object.hasOwn(had.data, key) && { from: MASKED }),
      to: MASKED,
    }));
  const message = `The Secret ${wanted.metadata.name} has the type ${had.type}, which Kubernetes cannot change. Use that type in the spec, or delete the Secret first.`;
  return { details, problems: had.type === has.type ? [] : [error([...path, 'type'], message)] };
}
