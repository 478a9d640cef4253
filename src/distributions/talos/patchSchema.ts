/** An entry of `talos.patches`: a patch, or the path of a file of them. */
import { annotate, raw } from '../../spec/schema/builders';
import { follow, type TreeNode } from '../../spec/yaml/tree';

/** The top-level keys of the one document that has no `kind`. */
const MAIN_KEYS = ['machine', 'cluster', 'debug', 'persist'];

function isOperation(node: TreeNode): boolean {
  return node.kind === 'map' && node.entries.has('op') && node.entries.has('path');
}

export const JSON_PATCH =
  'This is a JSON 6902 patch, which Talos cannot apply to a config of several documents. Write it as a strategic merge patch, with "$patch: delete" to remove a key.';

function refuseDocument(document: TreeNode): string | undefined {
  if (document.kind === 'list' && document.items.some(isOperation)) return JSON_PATCH;
  const has = (key: string): boolean => document.kind === 'map' && document.entries.has(key);
  const { node: apiVersion } = follow(document, ['apiVersion']);
  const isTyped = apiVersion?.kind === 'scalar' && /^v\d+(alpha|beta)\d+$/.test(apiVersion.text);
  if (MAIN_KEYS.some(has) || (isTyped && has('kind'))) return undefined;
  return 'This is not a Talos patch. A patch needs a "machine" or "cluster" key, or else "apiVersion: v1alpha1" and a "kind".';
}

export const talosPatch = annotate(raw({ wordsAreBooleans: false, fileModes: 'number' }), {
  refuseDocument,
  json: { type: ['object', 'string', 'null'] },
});
