import type { Mirrors, Registry } from './model';
import type { ClusterFile, Read } from './read';
import type { registry } from './schema/mirrors';
import { SECRET_KEY, toSecret } from './secrets';
import { present, toRecord } from './settings';

export interface RegistryLogin {
  /** The key under `mirrors.registries`. */
  registry: string;
  /** The only server that receives these credentials. Includes the port if the spec has one. */
  host: string;
  username: string;
  password: NonNullable<Registry['password']>;
}

function toRegistry(written: Read<typeof registry>): Registry {
  if (typeof written === 'string') return { url: written };
  const reference = toSecret(written.password);
  const password = reference && { [SECRET_KEY]: reference };
  return { url: written.url, username: written.username, password };
}

export function resolveMirrors(mirrors: ClusterFile['mirrors'] = {}): Mirrors {
  return {
    ...mirrors,
    noProxy: [...new Set(present(mirrors.noProxy))],
    caCertificates: present(mirrors.caCertificates).flat(),
    registries: toRecord(mirrors.registries, toRegistry),
  };
}

/** Maps the name of each mirrored registry to the mirror's URL. */
export function registryMirrors({ registries }: Mirrors): Record<string, string> {
  const entries = Object.entries(registries);
  return Object.fromEntries(entries.flatMap(([name, { url }]) => (url ? [[name, url]] : [])));
}

/** containerd looks up credentials by the host that requests them, exactly as the URL writes it. */
function loginHost(name: string, url: string | undefined): string {
  if (url) return url.split('/')[2] ?? url;
  return name === 'docker.io' ? 'registry-1.docker.io' : name;
}

/** The credentials of every entry that has them. Several entries may name the same host. */
export function writtenLogins({ registries }: Mirrors): RegistryLogin[] {
  return Object.entries(registries).flatMap(([name, { url, username, password }]) => {
    if (username === undefined || password === undefined) return [];
    return { registry: name, host: loginHost(name, url), username, password };
  });
}

/** The credentials, deduplicated by host. */
export function registryLogins(mirrors: Mirrors): RegistryLogin[] {
  const byHost = new Map(writtenLogins(mirrors).map((login) => [login.host, login]));
  return [...byHost.values()].sort((a, b) => a.host.localeCompare(b.host, 'en'));
}
