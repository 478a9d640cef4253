import type { Entry } from './document';
import { isSettings, type Settings } from './parse';

const EXTENSION_NAME = 'slipway';

/** What Slipway stores in an entry's `extensions`, which kubectl keeps when it rewrites a file. */
export interface Marker {
  owner?: string;
  /** The keys that Slipway wrote. Every other key is the user's. */
  keys: string[];
  /** Digests of the written values, which reveal the user's edits. Release 0.1.0 has none. */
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

/** The entry's `extensions`, with this marker and `carried` replacing any of the same name. */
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

/** The extensions that other programs wrote, such as the settings of an authentication plugin. */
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
