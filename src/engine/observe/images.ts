/** Finds outdated stored images. Runs only when there are machines to create. */
import type { Session } from '../../machines/access/session';
import type { Image } from '../../machines/system';
import type { ClusterSpec } from '../../spec/model';
import type { Permissions } from '../../proxmox/permissions';
import { throwIfCancelled } from '../../support/errors';
import { SECOND } from '../../support/wait';
import type { Discovery } from './discovery';
import type { StoredFile } from './files';

const PUBLISHER_TIMEOUT_MS = 10 * SECOND;

export interface ImageState {
  /** The file name of the newest upstream build. Absent if unknown, or if there is only one. */
  newestBuild?: string;
  /** The files that this image supersedes and that no guest refers to. */
  superseded: StoredFile[];
}

interface Known {
  discovery: Discovery;
  permissions: Permissions;
  stored: StoredFile[];
}

/** Undefined unless every guest was read, because an unread guest may belong to a cluster. */
function versionsInUse({ discovery, permissions }: Known): string[] | undefined {
  const { readings, resources } = discovery;
  const guests = resources.guests.filter(({ template }) => !template);
  const isUnknown = readings.some(({ ownership }) => ownership.kind === 'unreadable');
  if (!permissions.has('VM.Audit', '/vms') || readings.length < guests.length || isUnknown)
    return undefined;
  return readings.flatMap(({ ownership }) => {
    if (!('record' in ownership)) return [];
    const { cluster, upgradingTo = cluster.version } = ownership.record;
    return [cluster.version, upgradingTo];
  });
}

function isReferredTo({ volid }: StoredFile, { readings }: Discovery): boolean {
  return readings.some(({ config }) => Object.values(config).some((one) => one.includes(volid)));
}

async function askPublisher(
  session: Session,
  spec: ClusterSpec,
  { image, stored }: { image: Image; stored: StoredFile[] },
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const copies = stored.filter(({ volid }) => image.isIn(volid));
  const host = copies[0]?.host;
  if (!image.newestBuild || !host) return undefined;
  const timeout = AbortSignal.timeout(PUBLISHER_TIMEOUT_MS);
  const patience = signal ? AbortSignal.any([signal, timeout]) : timeout;
  try {
    return await image.newestBuild({
      client: session.client,
      host,
      stored: copies.map(({ volid }) => volid),
      download: session.downloader(spec, patience),
      signal: patience,
    });
  } catch {
    // The stored build is still usable.
    throwIfCancelled(signal);
    return undefined;
  }
}

/** Keyed by image ID. */
export async function observeImages(
  session: Session,
  spec: ClusterSpec,
  { images, ...known }: Known & { images: Image[] },
  signal: AbortSignal | undefined,
): Promise<Map<string, ImageState>> {
  const { stored, discovery } = known;
  const versions = versionsInUse(known);
  const distinct = new Map(images.map((image) => [image.id, image]));
  const states = [...distinct.values()].map(async (image): Promise<[string, ImageState]> => {
    const newestBuild = await askPublisher(session, spec, { image, stored }, signal);
    const superseded = stored.filter(
      (file) => image.supersedes?.(file.volid, versions) && !isReferredTo(file, discovery),
    );
    return [image.id, { newestBuild, superseded }];
  });
  return new Map(await Promise.all(states));
}
