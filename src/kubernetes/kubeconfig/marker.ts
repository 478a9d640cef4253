import type { Entry } from './document';
import { isSettings, type Settings } from './parse';

const EXTENSION_NAME = 'slipway';

/** What Slipway notes in an entry's `extensions`, which kubectl keeps when it rewrites a file. */
export interface Marker {
  owner?: string;
  /** The keys that Slipway wrote. Every other key is the user's. */
  keys: string[];
  /** Of the values that it wrote, which tells an edit from a stale value. Release 0.1.0 has none. */
  digests: Settings;
}

export function markerOf(entry: Entry | undefined): Marker | undefined {
  const marker = extensionsOf(entry?.settings).find(isOurs)?.extension;
  if (!isSettings(marker)) return undefined;
  return {
    owner: typeof marker.owner === 'string' ? marker.owner : undefined,
    keys: Array.isArray(marker.keys) ? marker.keys.map(String) : [],
    digests: isSettings(marker.digests) ? marker.digests : {},
  };
}

export function isOwnedBy(entry: Entry | undefined, owner: string | undefined): boolean {
  const marker = markerOf(entry);
  return marker !== undefined && marker.owner === owner;
}

/** The entry's `extensions` with this marker and the `carried` ones, each in place of its namesake. */
export function extensionsWith(
  entry: Entry | undefined,
  { owner, keys, digests }: Marker,
  carried: Settings[] = [],
): Settings[] {
  const ours = {
    name: EXTENSION_NAME,
    extension: {
      ...(owner !== undefined && { owner }),
      ...(keys.length > 0 && { keys }),
      ...(Object.keys(digests).length > 0 && { digests }),
    },
  };
  const all = [...extensionsOf(entry?.settings), ...carried, ours];
  return [...new Map(all.map((extension) => [extension.name, extension])).values()];
}

/** Those that other programs wrote, such as the settings of a login plugin. */
export function otherExtensions(settings: Settings): Settings[] {
  return extensionsOf(settings).filter((extension) => !isOurs(extension));
}

function extensionsOf(settings: Settings | undefined): Settings[] {
  const extensions = settings?.extensions;
  return Array.isArray(extensions) ? extensions.filter(isSettings) : [];
}

function isOurs(extension: Settings): boolean {
  return extension.name === EXTENSION_NAME;
}
