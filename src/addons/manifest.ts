/** An entry of `addons.manifests`. */
import { posix } from 'node:path';
import { applyObjects } from '../kubernetes/apply';
import { parseManifest } from '../kubernetes/manifest';
import type { KubernetesObject } from '../kubernetes/objects';
import type { Manifest } from '../spec/addons';
import type { SpecPath } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';
import { isRawMap } from '../spec/settings';
import { digestOf } from '../support/config';
import { SlipwayError } from '../support/errors';
import { plural } from '../support/format';
import { decodeText } from '../support/text';
import { maskUrls } from '../support/urls';
import { resolveLocal } from '../support/userFiles';
import type { Addon } from './addon';
import { readLocal, readOneFile } from './localFiles';
import { concealAll, NO_SECRETS, wholeFile, type SecretSource } from './secretTexts';

const MAX_NAME_LENGTH = 24;
const NAMING_FIELDS = ['apiVersion', 'kind', 'metadata', 'type'];
/** The files that `kubectl apply -f` reads from a folder. */
export const MANIFEST_FILE = /^[^./][^/]*\.(ya?ml|json)$/i;

export function isUrl(written: string): boolean {
  return written.includes('://');
}

/** The default name depends only on the location, so reordering or editing does not rename it. */
export function manifestName({ name, location: written }: Manifest): string {
  if (name) return `manifest-${name}`;
  const location = posix.normalize(`${written.replaceAll('\\', '/')}/.`);
  const stem = posix.parse(location.replace(/\?.*/, '')).name.toLowerCase();
  const words = stem.slice(0, MAX_NAME_LENGTH).match(/[a-z\d]+/g) ?? [];
  return ['manifest', ...words, digestOf(location).slice(0, 6)].join('-');
}

function notEmpty(objects: KubernetesObject[], written: string): KubernetesObject[] {
  if (objects.length > 0) return objects;
  throw new SlipwayError(`${written} contains no Kubernetes objects.`, {
    hint: 'Add objects to it, or remove it from `addons.manifests`.',
  });
}

export function parseDownloaded(text: string, url: string): KubernetesObject[] {
  return notEmpty(parseManifest(text, url), url);
}

export async function readLocalManifest(
  written: string,
  specFolder: string,
): Promise<KubernetesObject[]> {
  const root = resolveLocal(specFolder, written);
  const files = await readLocal(root, (name) => MANIFEST_FILE.test(name));
  const objects = [...files].flatMap(([name, content]) =>
    parseManifest(decodeText(content), posix.join(written, name)),
  );
  return notEmpty(objects, written);
}

/** `content` is a function if the objects could not be read during the plan. */
export function userManifest(
  entry: Manifest,
  path: SpecPath,
  content: KubernetesObject[] | NonNullable<Addon['objects']>,
): Addon {
  const { location, isEncrypted, once } = entry;
  const isRead = Array.isArray(content);
  const objects = isRead ? () => Promise.resolve(content) : content;
  const hint = `Check ${maskUrls(location)}, and that the earlier add-ons are running and provide what it needs. Then apply again.`;
  return {
    name: manifestName(entry),
    summary: `${isRead ? plural(content.length, 'object') : 'The objects'} from ${maskUrls(location)}`,
    // The user does not control what a URL serves, so only a spec edit triggers an upgrade.
    digest: digestOf(isUrl(location) || isEncrypted ? location : content),
    phase: 'workload',
    tools: [],
    path,
    once,
    secrets: manifestSecrets(entry, path),
    contents: {
      objects: isRead ? content : undefined,
      url: isUrl(location) ? location : undefined,
    },
    objects,
    async install({ api, secrets = NO_SECRETS }, activity) {
      await applyObjects(api, await objects(secrets), activity, hint);
    },
  };
}

export function manifestSecrets(entry: Manifest, path: SpecPath): NamedSecret[] {
  return entry.isEncrypted ? [wholeFile(entry.location, path)] : [];
}

/** Any field may have been encrypted. Those that identify an object stay readable in messages. */
function concealContent(object: KubernetesObject, { conceal }: SecretSource): void {
  const content = Object.entries(object).filter(([key]) => !NAMING_FIELDS.includes(key));
  concealAll(Object.fromEntries(content), conceal);
  if (object.kind !== 'Secret' || !isRawMap(object.data)) return;
  for (const value of Object.values(object.data))
    concealAll(Buffer.from(String(value), 'base64').toString(), conceal);
}

export async function encryptedManifest(
  entry: Manifest,
  path: SpecPath,
  specFolder: string,
): Promise<Addon> {
  const { location } = entry;
  await readOneFile(location, specFolder);
  return userManifest(entry, path, async (source) => {
    const text = source.textOf(wholeFile(location, path));
    const objects = text === undefined ? [] : notEmpty(parseManifest(text, location), location);
    for (const object of objects) concealContent(object, source);
    return objects;
  });
}
