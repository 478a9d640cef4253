/** An entry of `addons.manifests`. */
import { posix } from 'node:path';
import { applyObjects } from '../kubernetes/apply';
import { parseManifest } from '../kubernetes/manifest';
import type { KubernetesObject } from '../kubernetes/objects';
import type { SpecPath } from '../spec/model';
import { digestOf } from '../support/config';
import { SlipwayError } from '../support/errors';
import { plural } from '../support/format';
import { decodeText } from '../support/text';
import { maskUrls } from '../support/urls';
import { resolveLocal } from '../support/userFiles';
import type { Addon } from './addon';
import { readLocal } from './localFiles';

const MAX_NAME_LENGTH = 24;
/** What `kubectl apply -f` takes from a folder. */
export const MANIFEST_FILE = /^[^./][^/]*\.(ya?ml|json)$/i;

export function isUrl(written: string): boolean {
  return written.includes('://');
}

/** From the location alone, so that neither its place in the list nor its content renames it. */
export function manifestName(written: string): string {
  const location = posix.normalize(`${written.replaceAll('\\', '/')}/.`);
  const stem = posix.parse(location.replace(/\?.*/, '')).name.toLowerCase();
  const words = stem.slice(0, MAX_NAME_LENGTH).match(/[a-z\d]+/g) ?? [];
  return ['manifest', ...words, digestOf(location).slice(0, 6)].join('-');
}

function notEmpty(objects: KubernetesObject[], written: string): KubernetesObject[] {
  if (objects.length > 0) return objects;
  throw new SlipwayError(`${written} holds no Kubernetes object.`, {
    hint: 'Fill it, or remove it from `addons.manifests`.',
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

/** `content` is a function where the objects could not be had for the plan. */
export function userManifest(
  written: string,
  path: SpecPath,
  content: KubernetesObject[] | (() => Promise<KubernetesObject[]>),
): Addon {
  const isRead = Array.isArray(content);
  const hint = `Check ${maskUrls(written)}, and that the add-ons before it run and bring what it needs. Then apply again.`;
  return {
    name: manifestName(written),
    summary: `${isRead ? plural(content.length, 'object') : 'The objects'} from ${maskUrls(written)}`,
    // What a URL serves is not the user's input: only an edit to the spec upgrades.
    digest: digestOf(isUrl(written) ? written : content),
    phase: 'workload',
    tools: [],
    path,
    async install({ api }, activity) {
      await applyObjects(api, isRead ? content : await content(), activity, hint);
    },
  };
}
