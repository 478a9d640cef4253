/** Talos images come from the Image Factory, built with the extensions that the spec lists. */
import { createHash } from 'node:crypto';
import { stringify } from 'yaml';
import { z } from 'zod';
import { earlierReleases, imageId } from '../../machines/images';
import type { Download, Image } from '../../machines/system';
import { taskOptions } from '../../machines/taskOptions';
import { mirrorUrl } from '../../net/download';
import { downloadUrl } from '../../proxmox/storage';
import type { Architecture, ClusterSpec, Problem } from '../../spec/model';
import { error } from '../../spec/problems';
import { imageFileOf } from '../../spec/settings';
import { digestOf, toYaml } from '../../support/config';
import { isCancellation, SlipwayError } from '../../support/errors';
import { platformOf } from '../../tools/tool';
import type { PlannedCluster } from '../distribution';
import { TALOSCTL } from './tool';

const FACTORY = 'factory.talos.dev';
const VERSIONS_URL = `https://${FACTORY}/versions`;
const GUEST_AGENT = 'siderolabs/qemu-guest-agent';

function extensionsOf({ talos }: ClusterSpec): string[] {
  return [...new Set([GUEST_AGENT, ...talos.extensions])].sort();
}

function schematicOf(spec: ClusterSpec): object {
  return { customization: { systemExtensions: { officialExtensions: extensionsOf(spec) } } };
}

/** The Factory's schematic ID is the SHA-256 of the YAML, as Go's library formats it. */
export function schematicId(spec: ClusterSpec): string {
  return createHash('sha256')
    .update(stringify(schematicOf(spec), { indent: 4 }))
    .digest('hex');
}

/** Registering the same extensions again gives the same ID. */
async function registerSchematic(spec: ClusterSpec, download: Download): Promise<string> {
  const reply = await download(`https://${FACTORY}/schematics`, toYaml(schematicOf(spec)));
  try {
    return z.object({ id: z.string().regex(/^[0-9a-f]{64}$/) }).parse(JSON.parse(reply)).id;
  } catch {
    throw new SlipwayError('The Talos Image Factory did not return a schematic ID.', {
      hint: 'If SLIPWAY_MIRROR is set, that mirror must forward POST requests to factory.talos.dev.',
    });
  }
}

export function usesImageFile({ pools }: ClusterSpec): boolean {
  return pools.flatMap((pool) => pool.entries).some(({ settings }) => imageFileOf(settings));
}

/** A mirror may forward the request, or be a folder that already holds the image. */
async function findSchematic(spec: ClusterSpec, download: Download): Promise<string> {
  const mayLackFactory = spec.mirrors.downloads ?? usesImageFile(spec);
  try {
    return await registerSchematic(spec, download);
  } catch (failure) {
    if (!mayLackFactory || isCancellation(failure)) throw failure;
    return schematicId(spec);
  }
}

/** The Factory builds only registered schematics. A mirror folder needs the locally computed ID. */
export async function confirmSchematic(spec: ClusterSpec, download: Download): Promise<void> {
  if ((await registerSchematic(spec, download)) === schematicId(spec)) return;
  throw new SlipwayError('The Talos Image Factory gave this schematic an unexpected ID.', {
    hint: 'Download the image from factory.talos.dev yourself, and point `image.file` at it.',
  });
}

export function installerName(schematic: string, version: string): string {
  return `${FACTORY}/nocloud-installer/${schematic}:${version}`;
}

function diskUrl(schematic: string, version: string, arch: Architecture): string {
  return `https://${FACTORY}/image/${schematic}/${version}/nocloud-${arch}.qcow2`;
}

/** Upgrades use this image, and would drop the extensions with any other. */
export async function installerImage(
  { spec, version }: PlannedCluster,
  download: Download,
): Promise<string> {
  return installerName(await findSchematic(spec, download), version);
}

export function talosImage({ spec, version }: PlannedCluster, arch: Architecture): Image {
  const mirror = spec.mirrors.downloads;
  const id = imageId(`talos-${version}-${arch}-${digestOf(extensionsOf(spec))}`, mirror);
  const filename = `slipway-${id}.qcow2`;
  return {
    id,
    title: `Talos ${version}`,
    source: mirror,
    content: 'import',
    isIn: (volid) => volid.endsWith(`:import/${filename}`),
    supersedes: earlierReleases(/talos-(v[\w.-]+)-(?:amd64|arm64)-[0-9a-f]{16}/, version),
    addNeeds(needs) {
      const url = diskUrl(schematicId(spec), version, arch);
      needs.addFile({
        url,
        purpose: 'disk image',
        prepare: () => confirmSchematic(spec, needs.download),
      });
    },
    async fetch({ client, place, download, activity }) {
      const source = diskUrl(await findSchematic(spec, download), version, arch);
      activity.status(
        `Waiting for the Image Factory to build the image, and for ${place.host} to download it`,
      );
      // The Factory publishes no free checksum, so the download relies on TLS alone.
      const file = {
        ...place,
        content: 'import',
        filename,
        url: mirrorUrl(source, mirror),
      };
      return downloadUrl(client, file, taskOptions(activity));
    },
  };
}

async function listReleases(download: Download): Promise<string[]> {
  return z.array(z.string()).parse(JSON.parse(await download(VERSIONS_URL)));
}

/** A mirror's list may be older than the images beside it. */
export async function checkTalosRelease(
  version: string,
  download: Download,
  { mirrors }: ClusterSpec,
): Promise<string | undefined> {
  if (mirrors.downloads || (await listReleases(download)).includes(version)) return undefined;
  // SLIPWAY_MIRROR may be in use. It has this file for each release whose talosctl it serves.
  const { checksumsUrl } = TALOSCTL.release(version, platformOf(process));
  return download(checksumsUrl).then(
    () => undefined,
    () =>
      `The Talos Image Factory has no release ${version}. Choose one that ${VERSIONS_URL} lists.`,
  );
}

/** The Factory registers any extension name, and fails only when it builds the image. */
export async function checkExtensions(
  { spec, version }: PlannedCluster,
  download: Download,
): Promise<Problem[]> {
  // A mirror's list may be older than the images beside it.
  if (spec.talos.extensions.length === 0 || spec.mirrors.downloads) return [];
  const url = `https://${FACTORY}/version/${version}/extensions/official`;
  const listed = z.array(z.object({ name: z.string() })).parse(JSON.parse(await download(url)));
  return spec.talos.extensions.flatMap((extension, index) => {
    if (listed.some(({ name }) => name === extension)) return [];
    const message = `Talos ${version} has no extension ${extension}. Choose one that ${url} lists.`;
    return error(['talos', 'extensions', index], message);
  });
}

export async function newestTalos(minor: string, download: Download): Promise<string> {
  const newest = (await listReleases(download))
    .filter((version) => /^v\d+\.\d+\.\d+$/.test(version) && version.startsWith(`${minor}.`))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))[0];
  if (newest) return newest;
  throw new SlipwayError(`${VERSIONS_URL} lists no release of ${minor}.`, {
    hint: 'Choose another `version`.',
  });
}
