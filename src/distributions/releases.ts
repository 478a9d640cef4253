import type { Download } from '../machines/system';
import { SlipwayError } from '../support/errors';

export async function newestKubernetes(minor: string, download: Download): Promise<string> {
  const url = `https://dl.k8s.io/release/stable-${minor.slice(1)}.txt`;
  const release = (await download(url)).trim();
  if (/^v\d+\.\d+\.\d+$/.test(release)) return release;
  throw new SlipwayError(`${url} does not contain a release version.`);
}
