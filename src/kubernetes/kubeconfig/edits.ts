/** Finds the user's own values that a merge would replace. */
import { X509Certificate } from 'node:crypto';
import { digestOf } from '../../support/config';
import { maskUrls } from '../../support/urls';
import type { ClusterAccess } from './access';
import { hasOtherAuthority } from './conflicts';
import type { Entry, Kind } from './document';
import { markerOf } from './marker';
import { isSettings, type Settings } from './parse';
import { changesFor, clusterSettings, userSettings } from './settings';
import type { KubeconfigView } from './view';

export interface Edit {
  kind: Kind;
  name: string;
  key: string;
  /** What a merge would do to the value. It never quotes credentials. */
  change: string;
}

const QUOTABLE_KEYS = ['server', 'tls-server-name', 'proxy-url'];
const AUTHORITY_KEYS = ['certificate-authority', 'certificate-authority-data'];
const CERTIFICATE_KEYS = ['client-certificate-data', 'client-key-data'];

/** Strips the empty and default values that kubectl adds or drops when it rewrites a file. */
function essenceOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(essenceOf) : undefined;
  if (!isSettings(value)) return value || undefined;
  const entries = Object.entries(value).filter(([key]) => key !== 'interactiveMode');
  return Object.fromEntries(entries.map(([key, inner]) => [key, essenceOf(inner)]));
}

export function valueDigest(value: unknown): string {
  return digestOf(essenceOf(value) ?? '');
}

function subjectOf(data: unknown): string | undefined {
  try {
    return new X509Certificate(Buffer.from(String(data), 'base64')).subject;
  } catch {
    return undefined;
  }
}

/** Whether the user's certificate has the same subject as the one in `access`. */
function hasSameSubject({ settings }: Entry, access: ClusterAccess): boolean {
  const subject = subjectOf(settings['client-certificate-data']);
  const wanted = subjectOf(userSettings(access)['client-certificate-data']);
  return subject !== undefined && subject === wanted;
}

export function isSameLogin(user: Entry, access: ClusterAccess): boolean {
  return hasSameSubject(user, access) || differencesOf(user, userSettings(access)).length === 0;
}

function differencesOf(entry: Entry, managed: Settings): [key: string, wanted: unknown][] {
  return Object.entries(changesFor(entry, managed)).filter(
    ([key, wanted]) => valueDigest(entry.settings[key]) !== valueDigest(wanted),
  );
}

function isEdited(entry: Entry, key: string, access: ClusterAccess, isRebuilt: boolean): boolean {
  const marker = markerOf(entry);
  const value = essenceOf(entry.settings[key]);
  const digest = marker?.digests[key];
  if (digest !== undefined) return digest !== valueDigest(value);

  // Without a digest, a value is treated as stale only if the cluster could have changed it.
  const isRenewed = CERTIFICATE_KEYS.includes(key) && hasSameSubject(entry, access);
  if (marker?.keys.includes(key)) {
    if (value === undefined) return true;
    return !isRebuilt && !isRenewed && (entry.kind === 'user' || key === 'server');
  }
  // An entry without a marker matched by its CA, so only the form of the CA can differ.
  if (!marker && AUTHORITY_KEYS.includes(key)) return false;
  // A certificate would replace any other kind of credentials.
  const isOtherLogin = !marker && entry.kind === 'user' && Object.keys(entry.settings).length > 0;
  return !isRenewed && (value !== undefined || isOtherLogin);
}

function describeChange(key: string, value: unknown, wanted: unknown): string {
  const quoted = (text: unknown): string =>
    QUOTABLE_KEYS.includes(key) ? ` ${maskUrls(String(text))}` : '';
  if (wanted === undefined) return `${key}${quoted(value)} is removed`;
  if (value === undefined) return `${key}${quoted(wanted)} is added`;
  return quoted(value) ? `${key}${quoted(value)} becomes${quoted(wanted)}` : `${key} is replaced`;
}

export function findEdits(view: KubeconfigView, name: string, access: ClusterAccess): Edit[] {
  const cluster = view.find('cluster', name);
  const isRebuilt = cluster !== undefined && hasOtherAuthority(cluster, access);

  function editsOf(entry: Entry | undefined, managed: Settings): Edit[] {
    if (!entry) return [];
    return differencesOf(entry, managed)
      .filter(([key]) => isEdited(entry, key, access, isRebuilt))
      .map(([key, wanted]) => {
        const change = describeChange(key, entry.settings[key], wanted);
        return { kind: entry.kind, name, key, change };
      });
  }
  return [
    ...editsOf(cluster, clusterSettings(access)),
    ...editsOf(view.find('user', name), userSettings(access)),
  ];
}

/** One line each, such as `The cluster "lab": server A becomes B`. */
export function describeEdits(edits: Edit[]): string {
  return edits.map(({ kind, name, change }) => `The ${kind} "${name}": ${change}.`).join('\n');
}

/** Such as "server and credentials". */
export function editedParts(edits: Edit[]): string[] {
  return [...new Set(edits.map(({ kind, key }) => (kind === 'user' ? 'credentials' : key)))];
}
