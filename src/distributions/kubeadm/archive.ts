/** The Kubernetes project's apt repositories. Each minor version has its own. */
import { compare } from 'semver';
import type { AptRepository } from '../../machines/preparation';
import type { Download } from '../../machines/system';
import { minorOf } from '../../spec/versions';

const KUBEADM_VERSIONS = /^Package: kubeadm\n(?:.+\n)*?Version: (\d+\.\d+\.\d+)-/gm;

function archiveOf(minor: string): string {
  return `https://pkgs.k8s.io/core:/stable:/${minor}/deb/`;
}

export function kubernetesRepository(version: string): AptRepository {
  const url = archiveOf(minorOf(version));
  return {
    name: 'kubernetes',
    url,
    isFlat: true,
    keyUrl: `${url}Release.key`,
    // All repositories share one key, but only those that still get releases extend its expiry.
    newestKey: {
      releaseUrl: 'https://dl.k8s.io/release/stable.txt',
      url: `${archiveOf('MINOR')}Release.key`,
    },
  };
}

/** Reads the index that apt will read. */
export async function checkKubeadmRelease(
  version: string,
  download: Download,
): Promise<string | undefined> {
  const index = await download(`${archiveOf(minorOf(version))}Packages`);
  const releases = [...index.matchAll(KUBEADM_VERSIONS)].map(([, number]) => `v${number}`);
  if (releases.length === 0 || releases.includes(version)) return undefined;
  const newest = releases.sort(compare).at(-1);
  return `The Kubernetes apt repository has no release ${version}. Its newest release is ${newest}.`;
}
