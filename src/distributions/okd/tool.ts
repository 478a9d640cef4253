import { SlipwayError } from '../../support/errors';
import type { ToolNeed } from '../../tools/tool';
import { okdDescriptor } from './descriptor';

const DEFAULT_VERSION = okdDescriptor.versions.default;

export const OPENSHIFT_INSTALL: ToolNeed = {
  name: 'openshift-install',
  versionArguments: ['version'],
  versionPattern: /(?<= )\d+\.\d+\.\d+-okd-\S+$/m,
  // Each build installs one release, and no other.
  suits: (wanted = DEFAULT_VERSION) => wanted,
  versionToDownload: (wanted = DEFAULT_VERSION) => wanted,
  release(version, { os, arch }) {
    if (os === 'windows') {
      throw new SlipwayError("OKD's installer, openshift-install, does not run on Windows.", {
        hint: 'Open this folder in WSL, and apply from there.',
      });
    }
    const folder = `https://github.com/okd-project/okd/releases/download/${version}`;
    const system = `${os === 'darwin' ? 'mac' : os}${arch === 'amd64' ? '' : `-${arch}`}`;
    return {
      url: `${folder}/openshift-install-${system}-${version}.tar.gz`,
      checksumsUrl: `${folder}/sha256sum.txt`,
      member: 'openshift-install',
    };
  },
};
