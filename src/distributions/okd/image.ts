/** The boot image that an installer specifies. Each platform reads its config differently. */
import { posix } from 'node:path';
import { compare, valid } from 'semver';
import { z } from 'zod';
import { earlierReleases, imageId } from '../../machines/images';
import type { Download, Image, ImageRequest } from '../../machines/system';
import { taskOptions } from '../../machines/taskOptions';
import { mirrorUrl } from '../../net/download';
import { downloadUrl, listVolumes } from '../../proxmox/storage';
import type { Checksum } from '../../spec/model';
import { minorOf, normaliseVersion } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { MINUTE } from '../../support/wait';
import type { Toolbox } from '../../tools/toolbox';
import type { PlannedCluster } from '../distribution';
import { okdDescriptor } from './descriptor';
import { installerFor } from './installer';

// Only the Nutanix image both reads a config drive and is published uncompressed, as Proxmox needs.
const ARTIFACTS = {
  drive: { platform: 'nutanix', format: 'qcow2' },
  fw_cfg: { platform: 'qemu', format: 'qcow2.gz' },
};

const diskSchema = z.object({ location: z.url(), sha256: z.string().regex(/^[0-9a-f]{64}$/) });
const formatsSchema = z.record(z.string(), z.object({ disk: diskSchema.optional() }));
const streamSchema = z.object({
  architectures: z.object({
    x86_64: z.object({ artifacts: z.record(z.string(), z.object({ formats: formatsSchema })) }),
  }),
});

interface Source {
  url: string;
  checksum: Checksum;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function findSource(
  { spec, version }: PlannedCluster,
  toolbox: Toolbox,
  activity: Activity,
): Promise<Source> {
  const { platform, format } = ARTIFACTS[spec.okd.ignition];
  const args = ['coreos', 'print-stream-json'];
  const text = await toolbox.run(installerFor(version), args, { timeoutMs: 5 * MINUTE }, activity);
  const stream = streamSchema.safeParse(parseJson(text)).data;
  const disk = stream?.architectures.x86_64.artifacts[platform]?.formats[format]?.disk;
  if (!disk) {
    throw new SlipwayError(
      `The installer of OKD ${version} lists no ${platform} ${format} image.`,
      {
        hint: 'Choose another `version`, or the other value of `okd.ignition`.',
      },
    );
  }
  return { url: disk.location, checksum: { algorithm: 'sha256', value: disk.sha256 } };
}

/** Proxmox decompresses only ISO downloads, and cannot import those, so the file is moved. */
async function fetchPacked(source: Source, id: string, order: ImageRequest): Promise<string> {
  const { client, place, hostShell, activity } = order;
  const filename = `slipway-${id}.img`;
  const [unpacked, volid] = [`iso/${filename}`, `import/slipway-${id}.qcow2`].map(
    (name) => `${place.storage}:${name}`,
  ) as [string, string];
  const isos = await listVolumes(client, place.host, place.storage, 'iso', activity.signal);
  if (!isos.some((iso) => iso.volid === unpacked)) {
    const file = { ...place, ...source, content: 'iso', filename, compression: 'gz' as const };
    await downloadUrl(client, file, taskOptions(activity));
  }
  const pathOf = async (volume: string): Promise<string> =>
    (await hostShell.run(['pvesm', 'path', volume])).trim();
  const target = await pathOf(volid);
  await hostShell.run(['mkdir', '-p', posix.dirname(target)]);
  await hostShell.run(['mv', await pathOf(unpacked), target], { timeoutMs: 10 * MINUTE });
  return volid;
}

export function okdImage(cluster: PlannedCluster): Image {
  const { spec, version } = cluster;
  const mirror = spec.mirrors.downloads;
  const id = imageId(`okd-${version}-${ARTIFACTS[spec.okd.ignition].platform}`, mirror);
  const filename = `slipway-${id}.qcow2`;
  return {
    id,
    title: `CentOS Stream CoreOS for OKD ${version}`,
    source: mirror,
    content: 'import',
    isIn: (volid) => volid.endsWith(`:import/${filename}`),
    supersedes: earlierReleases(/okd-(\d[\w.-]+)-(?:nutanix|qemu)/, version),
    async addNeeds(needs) {
      const { toolbox, activity } = needs;
      if (await toolbox.find(installerFor(version), activity.signal))
        return needs.addFile({
          ...(await findSource(cluster, toolbox, activity)),
          purpose: 'disk image',
        });
      const message = `Only openshift-install ${version} can identify OKD's disk image. Extract it from the listed archive, put it on PATH, and run the command again.`;
      needs.addUnknown('files', message);
    },
    async fetch(order) {
      const { client, place, activity } = order;
      const { url, checksum } = await findSource(cluster, order.workstation.toolbox, activity);
      const source = { url: mirrorUrl(url, mirror), checksum };
      activity.status(`Waiting for ${place.host} to download the image`);
      if (spec.okd.ignition === 'fw_cfg') return fetchPacked(source, id, order);
      const file = { ...place, ...source, content: 'import', filename };
      return downloadUrl(client, file, taskOptions(activity));
    },
  };
}

export async function newestOkd(minor: string, download: Download): Promise<string> {
  const url = `https://updates.okd.io/api/updates/graph?channel=stable-${minor}&arch=amd64`;
  const graphSchema = z.object({ nodes: z.array(z.object({ version: z.string() })) });
  const nodes = graphSchema.safeParse(parseJson(await download(url))).data?.nodes ?? [];
  const newest = nodes
    .map(({ version }) => version)
    .filter(
      (version) => normaliseVersion(okdDescriptor.versions, version) === version && valid(version),
    )
    .filter((version) => minorOf(version) === minor && !version.includes('.ec.'))
    .sort(compare)
    .at(-1);
  if (newest) return newest;
  throw new SlipwayError(`${url} lists no release of ${minor}.`, {
    hint: 'Set `version` to a full release version.',
  });
}
