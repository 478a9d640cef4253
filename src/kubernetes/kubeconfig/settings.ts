/** The keys of a cluster and a user that a merge writes. */
import type { ClusterAccess } from './access';
import type { Entry } from './document';
import { markerOf } from './marker';
import type { Settings } from './parse';

/** Keys that kubectl would reject, or prefer, next to the key that Slipway writes. */
const DISPLACED_KEYS: Record<string, string[]> = {
  'certificate-authority-data': ['certificate-authority', 'insecure-skip-tls-verify'],
  'insecure-skip-tls-verify': ['certificate-authority', 'certificate-authority-data'],
  'client-certificate-data': ['client-certificate'],
  'client-key-data': ['client-key'],
  token: ['tokenFile', 'username', 'password'],
  exec: ['auth-provider'],
  'auth-provider': ['exec'],
};

export function clusterSettings(access: ClusterAccess): Settings {
  return {
    server: access.server,
    'certificate-authority-data': toBase64(access.certificateAuthority),
    'tls-server-name': access.tlsServerName,
    'proxy-url': access.proxyUrl,
    ...access.otherClusterSettings,
  };
}

export function userSettings(access: ClusterAccess): Settings {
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

export function withoutUndefined(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** Obsolete keys that Slipway wrote are set to undefined. The user's keys are omitted. */
export function changesFor(entry: Entry | undefined, managed: Settings): Settings {
  const wanted = withoutUndefined(managed);
  const displaced = Object.keys(wanted).flatMap((key) => DISPLACED_KEYS[key] ?? []);
  const stale = [...(markerOf(entry)?.keys ?? []), ...displaced].filter((key) => !(key in wanted));
  return { ...wanted, ...Object.fromEntries(stale.map((key) => [key, undefined])) };
}
