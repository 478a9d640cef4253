import { mirrorUrl } from '../net/download';
import { downloadContainerTemplate, listContainerTemplates } from '../proxmox/containers';
import { hasReason } from '../proxmox/errors';
import { downloadUrl, listVolumes } from '../proxmox/storage';
import type { Architecture, Checksum } from '../spec/model';
import { digestOf } from '../support/config';
import { messageOf, SlipwayError } from '../support/errors';
import type { Image, ImageRequest } from './system';
import { taskOptions } from './taskOptions';

const DEBIAN_IMAGES = 'https://cloud.debian.org/images/cloud/trixie/latest';

/**
 * An image's ID, which names its stored file. A mirror can serve anything, with a checksum to
 * match, so each source has a file of its own. A file whose name tells no source is never used.
 */
export function imageId(name: string, source: string | undefined): string {
  if (source === undefined) return `${name}-upstream`;
  // A login or a signature in the URL may change while the source stays the same.
  const { origin, pathname } = new URL(source);
  return `${name}-from-${digestOf(origin + pathname)}`;
}

function fetchDisk(
  request: ImageRequest,
  file: { url: string; filename: string; checksum: Checksum },
): Promise<string> {
  const { client, place, activity } = request;
  activity.status(`Waiting for ${place.host} to download it`);
  return downloadUrl(client, { ...place, content: 'import', ...file }, taskOptions(activity));
}

export function debianImage(arch: Architecture, mirror: string | undefined): Image {
  // `generic`, since the kernel of `genericcloud` lacks drivers for devices that are passed through.
  const name = `debian-13-generic-${arch}`;
  const id = imageId(name, mirror);
  const sumsUrl = `${DEBIAN_IMAGES}/SHA512SUMS`;
  // Any build will do: "latest" changes weekly, and each copy is large.
  const anyBuild = new RegExp(`:import/slipway-${id}-[0-9a-f]{12}\\.qcow2$`);
  return {
    id,
    source: mirror,
    title: arch === 'amd64' ? 'Debian 13' : `Debian 13 for ${arch}`,
    content: 'import',
    isIn: (volid) => anyBuild.test(volid),
    async fetch(request) {
      request.activity.status('Reading its checksum');
      const line = new RegExp(`^([0-9a-f]{128}) [ *]${name}\\.qcow2\\r?$`, 'm');
      const value = line.exec(await request.download(sumsUrl))?.[1];
      if (!value) {
        throw new SlipwayError(`${sumsUrl} has no checksum for ${name}.qcow2.`, {
          hint: 'If you use a mirror, check that it has a full copy of that folder.',
        });
      }
      return fetchDisk(request, {
        url: mirrorUrl(`${DEBIAN_IMAGES}/${name}.qcow2`, mirror),
        filename: `slipway-${id}-${value.slice(0, 12)}.qcow2`,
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
  // Proxmox goes by the ending, and Ubuntu's `.img` files are qcow2.
  const format = /\.(raw|vmdk)$/.exec(title)?.[1] ?? 'qcow2';
  const source = mirrorUrl(url, mirror);
  const id = imageId(`image-${checksum.value.slice(0, 16).toLowerCase()}`, source);
  const filename = `slipway-${id}.${format}`;
  return {
    id,
    title,
    source,
    content: 'import',
    isIn: (volid) => volid.endsWith(`:import/${filename}`),
    async fetch(request) {
      try {
        return await fetchDisk(request, { url: source, filename, checksum });
      } catch (error) {
        if (!hasReason(error, /not in qcow2 format/)) throw error;
        throw new SlipwayError(
          `${title} is not a qcow2 image, so ${request.place.host} refused it.`,
          {
            evidence: messageOf(error),
            hint: 'The format is taken from the end of the URL, and all but .raw and .vmdk count as qcow2. If it is a raw image, serve it under a name that ends in .raw, or convert it with `qemu-img convert -O qcow2`.',
            cause: error,
          },
        );
      }
    },
  };
}

/** Proxmox's own Debian template. Its name has the point release in it, so it is looked up. */
export function debianContainerTemplate(arch: Architecture): Image {
  const pattern = new RegExp(`(^|/)debian-13-standard_[^/]+_${arch}\\.tar\\.\\w+$`);
  return {
    id: `debian-13-standard-${arch}`,
    title: 'the Debian 13 container template',
    content: 'vztmpl',
    isIn: (volid) => pattern.test(volid),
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
      activity.status(`Waiting for ${place.host} to download it`);
      return downloadContainerTemplate(client, { ...place, template }, taskOptions(activity));
    },
  };
}

/** Has Proxmox download and verify the image unless it is there, and returns its volume ID. */
export async function ensureImage(image: Image, request: ImageRequest): Promise<string> {
  const { client, place, activity } = request;
  const volumes = await listVolumes(
    client,
    place.host,
    place.storage,
    image.content,
    activity.signal,
  );
  return volumes.find(({ volid }) => image.isIn(volid))?.volid ?? image.fetch(request);
}
