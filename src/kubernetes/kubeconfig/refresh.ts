import { isDeepStrictEqual } from 'node:util';
import type { ClusterAccess } from './access';
import type { Entry, Kind, KubeconfigDocument } from './document';
import { extensionsWith, isOwnedBy, markerOf } from './marker';
import type { Settings } from './parse';
import type { KubeconfigView } from './view';

/** Keys that kubectl refuses, or prefers, beside the one that we write. */
const DISPLACED_KEYS: Record<string, string[]> = {
  'certificate-authority-data': ['certificate-authority', 'insecure-skip-tls-verify'],
  'insecure-skip-tls-verify': ['certificate-authority', 'certificate-authority-data'],
  'client-certificate-data': ['client-certificate'],
  'client-key-data': ['client-key'],
  token: ['tokenFile', 'username', 'password'],
  exec: ['auth-provider'],
  'auth-provider': ['exec'],
};

interface Wanted {
  name: string;
  owner?: string;
  access: ClusterAccess;
}

/** Adds or refreshes the cluster, user and context, and returns the context's name. */
export function refreshEntries(
  view: KubeconfigView,
  target: KubeconfigDocument,
  { name, owner, access }: Wanted,
): string {
  function write(kind: Kind, entryName: string, managed: Settings, once: Settings = {}): void {
    const entry = view.find(kind, entryName);
    const changes = { ...once, ...changesFor(entry, managed, owner, access.extensions?.[kind]) };
    if (!entry) return target.add(kind, entryName, withoutUndefined(changes));
    const differing = Object.entries(changes).filter(
      ([key, value]) => !isDeepStrictEqual(entry.settings[key], value),
    );
    if (differing.length > 0) entry.document.update(kind, entryName, Object.fromEntries(differing));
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

/** After `kubectl config rename-context`, the old name is not brought back. */
function findRenamedContext(view: KubeconfigView, name: string, owner?: string): Entry | undefined {
  return view
    .all('context')
    .filter((context) => context.settings.cluster === name && isOwnedBy(context, owner))
    .find((context) => view.find('context', context.name)?.document === context.document);
}

/** Keys that we wrote before and no longer want are undefined; the user's keys are left out. */
function changesFor(
  entry: Entry | undefined,
  managed: Settings,
  owner?: string,
  extensions?: Settings[],
): Settings {
  const marker = markerOf(entry);
  const wanted = withoutUndefined(managed);
  const keys = Object.keys(wanted);
  const stale = [...(marker?.keys ?? []), ...keys.flatMap((key) => DISPLACED_KEYS[key] ?? [])];
  return {
    ...wanted,
    ...Object.fromEntries(
      stale.filter((key) => !keys.includes(key)).map((key) => [key, undefined]),
    ),
    extensions: extensionsWith(entry, { owner: owner ?? marker?.owner, keys }, extensions),
  };
}

function clusterSettings(access: ClusterAccess): Settings {
  return {
    server: access.server,
    'certificate-authority-data': toBase64(access.certificateAuthority),
    'tls-server-name': access.tlsServerName,
    'proxy-url': access.proxyUrl,
    ...access.otherClusterSettings,
  };
}

function userSettings(access: ClusterAccess): Settings {
  return {
    'client-certificate-data': toBase64(access.clientCertificate),
    'client-key-data': toBase64(access.clientKey),
    token: access.token,
    ...access.otherUserSettings,
  };
}

function toBase64(pem: string | undefined): string | undefined {
  return pem === undefined ? undefined : Buffer.from(pem).toString('base64');
}

function withoutUndefined(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}
