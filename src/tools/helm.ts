import { programName, type ToolNeed } from './tool';

export const HELM: ToolNeed = {
  name: 'helm',
  versionArguments: ['version', '--short'],
  suits: (wanted) => wanted ?? '>=3.14 <5',
  versionToDownload: (wanted) => wanted ?? 'v4.2.0',
  release(version, platform) {
    const folder = `${platform.os}-${platform.arch}`;
    const url = `https://get.helm.sh/helm-${version}-${folder}.tar.gz`;
    const member = `${folder}/${programName('helm', platform)}`;
    return { url, checksumsUrl: `${url}.sha256sum`, member };
  },
};
