/** The values of a release: Slipway's own, then each of `valuesFiles`, then `values`. */
import { z } from 'zod';
import { parseValues } from '../kubernetes/manifest';
import { MASKED } from '../machines/system';
import type { ReleaseSettings, ValuesFile } from '../spec/addons';
import type { RawConfig, SpecPath } from '../spec/model';
import { formatPath } from '../spec/problems';
import { replaceSecrets, secretsIn, type NamedSecret } from '../spec/secrets';
import { mergeMaps } from '../spec/settings';
import { normalise } from '../spec/yaml/document';
import { differences } from '../support/differences';
import { SlipwayError } from '../support/errors';
import { decodeText } from '../support/text';
import { readOneFile } from './localFiles';
import { concealAll, wholeFile, type SecretSource, type WholeFile } from './secretTexts';

export const NO_SETTINGS: ReleaseSettings = { values: {}, valuesFiles: [], after: [] };

/** A release's settings in the spec, and their path. */
export interface UserValues {
  settings: ReleaseSettings;
  path: SpecPath;
}

const text = z.string().min(1);
const referenceSchema = z.union([
  z.strictObject({ env: text }),
  z.strictObject({ file: text }),
  z.strictObject({ sops: text, key: text.optional() }),
]);

/** Merges like helm: maps merge, and other values replace. A null is kept, to remove a default. */
export function mergeValues(...layers: RawConfig[]): RawConfig {
  return layers.reduce(mergeMaps, {});
}

export async function readValuesFile(file: ValuesFile, specFolder: string): Promise<ValuesFile> {
  const { location, isEncrypted } = file;
  const bytes = await readOneFile(location, specFolder);
  if (isEncrypted) return file;
  const content = mergeValues(...parseValues(normalise(decodeText(bytes)), location));
  const wrong = secretsIn(content, []).find(
    ({ path, reference }) => path.length === 0 || !referenceSchema.safeParse(reference).success,
  );
  if (wrong) {
    const place = formatPath(wrong.path) || 'the top level';
    throw new SlipwayError(`In ${location}, ${place} is not a valid secret reference.`, {
      hint: 'Write the value of a key as { $secret: { env: NAME } }, or with file or sops.',
    });
  }
  return { ...file, content };
}

export function hasUnreadFiles({ valuesFiles }: ReleaseSettings): boolean {
  return valuesFiles.some(({ isEncrypted, content }) => !isEncrypted && !content);
}

/** The user's values without the encrypted files, and with each secret still a reference. */
export function writtenValues({ valuesFiles, values }: ReleaseSettings): RawConfig {
  return mergeValues(...valuesFiles.map(({ content }) => content ?? {}), values);
}

export function maskedValues(own: RawConfig, settings: ReleaseSettings): RawConfig {
  return replaceSecrets(mergeValues(own, writtenValues(settings)), [], () => MASKED);
}

/** For a digest. What an encrypted file overrides depends on its position among the layers. */
export function encryptedLayers({ valuesFiles, values }: ReleaseSettings): unknown[] | undefined {
  if (!valuesFiles.some(({ isEncrypted }) => isEncrypted)) return undefined;
  return [...valuesFiles.map(({ location, content }) => content ?? location), values];
}

/** A layer of values, or a secret that holds a whole layer. */
type Layer = { path: SpecPath; values: RawConfig } | WholeFile;

function layersOf({ settings, path }: UserValues): Layer[] {
  const files = settings.valuesFiles.map(({ location, isEncrypted, content = {} }, index) => {
    const at = [...path, 'valuesFiles', index];
    return isEncrypted ? wholeFile(location, at) : { path: at, values: content };
  });
  return [...files, { path: [...path, 'values'], values: settings.values }];
}

export function valueSecrets(user: UserValues): NamedSecret[] {
  return layersOf(user).flatMap((layer) =>
    'values' in layer ? secretsIn(layer.values, layer.path) : [layer],
  );
}

export interface RevealedValues {
  values: RawConfig;
  /** The dotted keys whose values are secret, or hold a secret. */
  secretKeys: string[];
}

/** A secret that `source` lacks stays masked, and an encrypted file that it lacks is skipped. */
export function revealValues(
  own: RawConfig,
  user: UserValues,
  source: SecretSource,
): RevealedValues {
  const secretKeys = new Set<string>();
  const layers = layersOf(user).map((layer) => {
    if ('values' in layer) {
      const marked = (mark: string): RawConfig => replaceSecrets(layer.values, [], () => mark);
      for (const { key } of differences(marked('a'), marked('b'))) secretKeys.add(key);
      return replaceSecrets(layer.values, layer.path, (secret) => source.textOf(secret) ?? MASKED);
    }
    const values = mergeValues(...parseValues(source.textOf(layer) ?? '', layer.location));
    concealAll(values, source.conceal);
    for (const { key } of differences({}, values)) secretKeys.add(key);
    return values;
  });
  return { values: mergeValues(own, ...layers), secretKeys: [...secretKeys] };
}
