import { compareBuild } from 'semver';
import { z } from 'zod';
import type { Download } from '../../machines/system';
import { minorOf } from '../../spec/versions';
import { SlipwayError } from '../../support/errors';

const CHANNELS = 'https://update.k3s.io/v1-release/channels';

const channelsSchema = z.object({
  data: z.array(z.object({ id: z.string(), latest: z.string().default('') })),
});

export function releaseUrl(version: string): string {
  return `https://github.com/k3s-io/k3s/releases/download/${encodeURIComponent(version)}`;
}

/** The newest release in each channel, such as `v1.34` or `stable`. */
async function readChannels(download: Download): Promise<Map<string, string>> {
  const channels = channelsSchema.parse(JSON.parse(await download(CHANNELS))).data;
  const released = channels.filter(({ latest }) => /^v\d+\.\d+\.\d+\+k3s\d+$/.test(latest));
  return new Map(released.map(({ id, latest }) => [id, latest]));
}

export async function newestK3s(minor: string, download: Download): Promise<string> {
  const latest = (await readChannels(download)).get(minor);
  if (latest) return latest;
  throw new SlipwayError(`${CHANNELS} lists no release of ${minor}.`);
}

/** A release is missing only if both checks say so: channels can lag, and downloads can fail. */
export async function checkK3sRelease(
  version: string,
  download: Download,
): Promise<string | undefined> {
  const channels = await readChannels(download);
  const newest = channels.get(minorOf(version)) ?? [...channels.values()].sort(compareBuild).at(-1);
  if (!newest || compareBuild(version, newest) <= 0) return undefined;
  return download(`${releaseUrl(version)}/sha256sum-amd64.txt`).then(
    () => undefined,
    () => `k3s has no release ${version}. The nearest is ${newest}.`,
  );
}
