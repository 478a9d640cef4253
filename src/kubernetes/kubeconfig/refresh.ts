import { isDeepStrictEqual } from 'node:util';
import type { ClusterAccess } from './access';
import type { Entry, Kind, KubeconfigDocument } from './document';
import { valueDigest, type Edit } from './edits';
import { extensionsWith, isOwnedBy, markerOf, type Marker } from './marker';
import type { Settings } from './parse';
import { changesFor, clusterSettings, userSettings, withoutUndefined } from './settings';
import type { KubeconfigView } from './view';

interface Wanted {
  name: string;
  owner?: string;
  access: ClusterAccess;
  /** The user's edits to leave in place. */
  keptEdits?: Edit[];
}

/** A key that keeps the user's value keeps its old digest too, so the edit is still detected. */
function markerFor(old: Marker | undefined, managed: Settings, kept: string[]): Marker {
  const written = Object.keys(withoutUndefined(managed)).filter((key) => !kept.includes(key));
  const keys = [...written, ...(old?.keys ?? []).filter((key) => kept.includes(key))];
  const digests = keys.map((key): [string, unknown] => {
    return [key, kept.includes(key) ? old?.digests[key] : valueDigest(managed[key])];
  });
  return { owner: old?.owner, keys, digests: withoutUndefined(Object.fromEntries(digests)) };
}

/** Adds or refreshes the cluster, user and context, and returns the context's name. */
export function refreshEntries(
  view: KubeconfigView,
  target: KubeconfigDocument,
  { name, owner, access, keptEdits = [] }: Wanted,
): string {
  function write(kind: Kind, entryName: string, managed: Settings, once: Settings = {}): void {
    const entry = view.find(kind, entryName);
    const kept = keptEdits.filter((edit) => edit.kind === kind).map(({ key }) => key);
    // A mix of the user's credentials and Slipway's would not work.
    if (kind === 'user' && kept.length > 0) return;
    const differing = Object.entries({ ...once, ...changesFor(entry, managed) }).filter(
      ([key, value]) => !kept.includes(key) && !isDeepStrictEqual(entry?.settings[key], value),
    );
    const old = markerOf(entry);
    // An up-to-date entry is not rewritten just to update its marker.
    const marker = old && differing.length === 0 ? old : markerFor(old, managed, kept);
    const owned = { ...marker, owner: owner ?? marker.owner };
    const extensions = extensionsWith(entry, owned, access.extensions?.[kind]);
    const changes = Object.fromEntries(differing);
    if (!isDeepStrictEqual(entry?.settings.extensions, extensions)) changes.extensions = extensions;
    if (!entry) target.add(kind, entryName, changes);
    else if (Object.keys(changes).length > 0) entry.document.update(kind, entryName, changes);
  }

  write('cluster', name, clusterSettings(access));
  write('user', name, userSettings(access));

  const context = view.find('context', name) ?? findRenamedContext(view, name, owner);
  const chosen = context?.settings ?? {};
  const keepsUser = chosen.cluster === name && view.find('user', chosen.user) !== undefined;
  const contextName = context?.name ?? name;
  const links = {
    cluster: name,
    user: keepsUser ? chosen.user : name,
    namespace: chosen.namespace ?? access.namespace,
  };
  write('context', contextName, {}, links);
  return contextName;
}

/** After `kubectl config rename-context`, a merge does not restore the old name. */
function findRenamedContext(view: KubeconfigView, name: string, owner?: string): Entry | undefined {
  return view
    .all('context')
    .filter((context) => context.settings.cluster === name && isOwnedBy(context, owner))
    .find((context) => view.find('context', context.name)?.document === context.document);
}
