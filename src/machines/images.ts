import { posix } from 'node:path';
import { withDeadline } from '../net/deadline';
import { mirrorUrl } from '../net/download';
import { downloadContainerTemplate, listContainerTemplates } from '../proxmox/containers';
import { hasReason } from '../proxmox/errors';
import { downloadUrl, listVolumes, requireReachable, type Volume } from '../proxmox/storage';
import type { Architecture, Checksum } from '../spec/model';
import { digestOf } from '../support/config';
import { messageOf, SlipwayError, throwIfCancelled } from '../support/errors';
import { SECOND } from '../support/wait';
import { ARCHITECTURES } from './needs';
import type { Download, Image, ImageRequest } from './system';
import { taskOptions } from './taskOptions';

const DEBIAN_IMAGES = 'https://cloud.debian.org/images/cloud/trixie/latest';
const DEBIAN_SUMS = `${DEBIAN_IMAGES}/SHA512SUMS`;
const REACH_TIMEOUT_MS = 20 * SECOND;

/**
 * An image's ID, which names its stored file. A mirror can serve any content with a matching
 * checksum, so each source gets its own file. Slipway never uses a file whose name has no source.
 */
export function imageId(name: string, source: string | undefined): string {
  if (source === undefined) return `${name}-upstream`;
  // Credentials or a signature in the URL may change while the source stays the same.
  const { origin, pathname } = new URL(source);
  return `${name}-from-${digestOf(origin + pathname)}`;
}

/**
 * `supersedes` for an image that has a file for each release. `names` matches the name that
 * `imageId` takes, of any release, and captures that release.
 */
export function earlierReleases(names: RegExp, version: string): NonNullable<Image['supersedes']> {
  const pattern = new RegExp(
    `:import/slipway-${names.source}(-upstream|-from-[0-9a-f]{16})?\\.qcow2$`,
  );
  return (volid, versionsInUse) => {
    const [, release, source] = pattern.exec(volid) ?? [];
    if (!release) return false;
    if (!source) return true;
    const isEarlier = release.localeCompare(version, 'en', { numeric: true }) < 0;
    return isEarlier && versionsInUse !== undefined && !versionsInUse.includes(release);
  };
}

/** Fails fast, because a host keeps trying to download from an unreachable server for minutes. */
function checkReach({ client, place, activity }: ImageRequest, url: string): Promise<void> {
  activity.status(`Waiting for ${place.host} to reach the image's download server`);
  const timeoutError = (): Error =>
    new SlipwayError(`${place.host} got no response from ${new URL(url).host}.`);
  const deadline = { timeoutMs: REACH_TIMEOUT_MS, timeoutError, signal: activity.signal };
  return withDeadline(deadline, (signal) => requireReachable(client, place.host, url, signal));
}

async function fetchDisk(
  request: ImageRequest,
  file: { url: string; filename: string; checksum: Checksum },
): Promise<string> {
  const { client, place, activity } = request;
  if (request.isRefresh) await checkReach(request, file.url);
  activity.status(`Waiting for ${place.host} to download the image`);
  return downloadUrl(client, { ...place, content: 'import', ...file }, taskOptions(activity));
}

async function readDebianChecksum(name: string, download: Download): Promise<string> {
  const line = new RegExp(`^([0-9a-f]{128}) [ *]${name}\\.qcow2\\r?$`, 'm');
  const value = line.exec(await download(DEBIAN_SUMS))?.[1];
  if (value) return value;
  throw new SlipwayError(`${DEBIAN_SUMS} has no checksum for ${name}.qcow2.`, {
    hint: 'If you use a mirror, check that it has a full copy of that folder.',
  });
}

export function debianImage(arch: Architecture, mirror: string | undefined): Image {
  // `generic`, because the `genericcloud` kernel lacks drivers for passed-through devices.
  const name = `debian-13-generic-${arch}`;
  const id = imageId(name, mirror);
  const filenameOf = (checksum: string): string => `slipway-${id}-${checksum.slice(0, 12)}.qcow2`;
  const isBuildOf = (prefix: string, volid: string): boolean =>
    new RegExp(`:import/slipway-${prefix}-[0-9a-f]{12}\\.qcow2$`).test(volid);
  return {
    id,
    source: mirror,
    title: arch === 'amd64' ? 'Debian 13' : `Debian 13 for ${arch}`,
    content: 'import',
    isIn: (volid) => isBuildOf(id, volid),
    newestBuild: async ({ download }) => filenameOf(await readDebianChecksum(name, download)),
    // The first release named its files without their source.
    supersedes: (volid) => isBuildOf(id, volid) || isBuildOf(name, volid),
    addNeeds(needs) {
      for (const one of ARCHITECTURES) {
        const url = `${DEBIAN_IMAGES}/${name.replace(arch, one)}.qcow2`;
        if (one === arch || needs.holds(url))
          needs.addFile({ url, purpose: 'disk image', checksum: DEBIAN_SUMS });
      }
    },
    async fetch(request) {
      request.activity.status("Reading the image's checksum");
      const value = await readDebianChecksum(name, request.download);
      return fetchDisk(request, {
        url: mirrorUrl(`${DEBIAN_IMAGES}/${name}.qcow2`, mirror),
        filename: filenameOf(value),
        checksum: { algorithm: 'sha512', value },
      });
    },
  };
}

export function imageFromUrl(
  { url, checksum }: { url: string; checksum: Checksum },
  mirror: string | undefined,
): Image {
  const title = new URL(url).pathname.split('/').at(-1) || 'the image';
  // Proxmox takes the format from the extension, and Ubuntu's `.img` files are qcow2.
  const format = /\.(raw|vmdk)$/.exec(title)?.[1] ?? 'qcow2';
  const source = mirrorUrl(url, mirror);
  const name = `image-${checksum.value.slice(0, 16).toLowerCase()}`;
  const id = imageId(name, source);
  const filename = `slipway-${id}.${format}`;
  return {
    id,
    title,
    source,
    content: 'import',
    isIn: (volid) => volid.endsWith(`:import/${filename}`),
    supersedes: (volid) => volid.endsWith(`:import/slipway-${name}.${format}`),
    addNeeds: (needs) => needs.addFile({ url, purpose: 'disk image', checksum }),
    async fetch(request) {
      try {
        return await fetchDisk(request, { url: source, filename, checksum });
      } catch (error) {
        if (!hasReason(error, /not in qcow2 format/)) throw error;
        throw new SlipwayError(
          `${title} is not a qcow2 image, so ${request.place.host} refused it.`,
          {
            evidence: messageOf(error),
            hint: 'Slipway treats an image as qcow2 unless its URL ends in .raw or .vmdk. If this is a raw image, serve it under a name that ends in .raw, or convert it with `qemu-img convert -O qcow2`.',
            cause: error,
          },
        );
      }
    },
  };
}

/**
 * Proxmox's own Debian template. Its name includes the point release, so Slipway looks it up. It
 * supersedes no file, because the name does not show whether Slipway downloaded that file.
 */
export function debianContainerTemplate(arch: Architecture): Image {
  const pattern = new RegExp(`(^|/)debian-13-standard_[^/]+_${arch}\\.tar\\.\\w+$`);
  return {
    id: `debian-13-standard-${arch}`,
    title: 'the Debian 13 container template',
    content: 'vztmpl',
    isIn: (volid) => pattern.test(volid),
    async newestBuild({ client, host, stored, signal }) {
      const offered = await listContainerTemplates(client, host, signal);
      return [...offered, ...stored.map((volid) => posix.basename(volid))]
        .filter((name) => pattern.test(name))
        .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
        .at(-1);
    },
    addNeeds(needs) {
      const message = `Containers need Proxmox's template debian-13-standard for ${arch}. Each host chooses the release itself, and does not download it from a mirror. Download the template from http://download.proxmox.com/images/system/, and upload it to a storage.`;
      needs.addUnknown('packages', message);
    },
    async fetch({ client, place, activity }) {
      const offered = await listContainerTemplates(client, place.host, activity.signal);
      const template = offered.findLast((name) => pattern.test(name));
      if (!template) {
        throw new SlipwayError(
          `${place.host} offers no Debian 13 container template for ${arch}.`,
          {
            hint: `Run \`pveam update\` on ${place.host}, then apply again.`,
          },
        );
      }
      activity.status(`Waiting for ${place.host} to download the template`);
      return downloadContainerTemplate(client, { ...place, template }, taskOptions(activity));
    },
  };
}

export function isBuild(volid: string, filename: string): boolean {
  return volid.endsWith(`/${filename}`);
}

/** The publisher's newest build if it is stored, or else the one that was downloaded last. */
export function chooseBuild(
  image: Image,
  files: Pick<Volume, 'volid' | 'createdAt'>[],
  newestBuild: string | undefined,
): string | undefined {
  const volids = files
    .filter(({ volid }) => image.isIn(volid))
    .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0))
    .map(({ volid }) => volid);
  return volids.find((volid) => newestBuild && isBuild(volid, newestBuild)) ?? volids[0];
}

/** Makes Proxmox download and verify the image, unless it is stored. Returns its volume ID. */
export async function ensureImage(
  {
    image,
    newestBuild,
    isRefreshed,
  }: { image: Image; newestBuild?: string; isRefreshed?: boolean },
  request: ImageRequest,
): Promise<string> {
  const { client, place, activity } = request;
  const { signal } = activity;
  const volumes = await listVolumes(client, place.host, place.storage, image.content, signal);
  const stored = chooseBuild(image, volumes, newestBuild);
  if (!stored) return image.fetch(request);
  if (!isRefreshed || !newestBuild || isBuild(stored, newestBuild)) return stored;
  try {
    return await image.fetch({ ...request, isRefresh: true });
  } catch (error) {
    throwIfCancelled(signal);
    activity.warn(
      `${place.host} could not download the newer build of ${image.title}, so Slipway uses the stored build. ${messageOf(error)}`,
    );
    return stored;
  }
}
