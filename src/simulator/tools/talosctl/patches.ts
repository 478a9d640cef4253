/** Talos's strategic merge patches. */
export type Document = Record<string, unknown>;

const replacedLists = ['podSubnets', 'serviceSubnets'];

function isMap(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function merge(base: Document, patch: Document, parents: string[] = []): Document {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const old = merged.get(key);
    const grows = Array.isArray(old) && Array.isArray(value) && !replacedLists.includes(key);
    const path = [...parents, key];
    if (!isMap(value)) {
      merged.set(key, grows ? old.concat(value) : value);
    } else if (value.$patch !== 'delete') {
      merged.set(key, merge(isMap(old) ? old : {}, value, path));
    } else if (!merged.delete(key)) {
      throw new Error(`failed to delete path '${path.join('.')}': lookup failed`);
    }
  }
  return Object.fromEntries(merged);
}

/** A patch applies to the document with the same kind and name. The main document has neither. */
export function applyPatch(documents: Document[], patch: unknown): Document[] {
  if (!isMap(patch)) {
    throw new Error('JSON6902 patches are not supported for multi-document machine configuration');
  }
  const target = documents.find(({ kind, name }) => kind === patch.kind && name === patch.name);
  if (!target) return [...documents, patch];
  if (patch.$patch === 'delete') return documents.filter((document) => document !== target);
  return documents.map((document) => (document === target ? merge(target, patch) : document));
}
