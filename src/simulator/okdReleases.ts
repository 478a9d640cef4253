/** The OKD releases of the simulated internet, and their boot images. */

/** The most used release comes first, because the search for an installer tries them in order. */
export const okdReleases = [
  '5.0.0-okd-scos.6',
  '5.0.0-okd-scos.7',
  '5.0.0-okd-scos.5',
  '4.22.0-okd-scos.10',
];

export const coreOsDiskBytes = 16 * 1024 ** 3;
const build = '10.0.20251103-0';

/** The platform determines where Ignition looks for its config. */
export const coreOsFormats = { nutanix: 'qcow2', qemu: 'qcow2.gz' };
export type CoreOsPlatform = keyof typeof coreOsFormats;

export function coreOsUrl(platform: CoreOsPlatform): string {
  const folder = `https://rhcos.mirror.openshift.com/art/storage/prod/streams/c10s/builds/${build}`;
  return `${folder}/x86_64/scos-${build}-${platform}.x86_64.${coreOsFormats[platform]}`;
}

export function coreOsPlatformAt(url = ''): CoreOsPlatform | undefined {
  const platforms = Object.keys(coreOsFormats) as CoreOsPlatform[];
  return platforms.find((platform) => url.endsWith(coreOsUrl(platform).replace('https://', '')));
}

export function releaseImage(version: string): string {
  return `quay.io/okd/scos-release:${version}`;
}

export function channelOf(version: string): string {
  return `stable-${version.split('.', 2).join('.')}`;
}

export function kubernetesOf(version: string): string {
  return version.startsWith('4.') ? 'v1.35.3' : 'v1.36.2';
}
