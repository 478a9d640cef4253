import { isMinorOnly, minorOf } from '../../spec/versions';
import { programName, type ToolNeed } from '../../tools/tool';
import { talosDescriptor } from './descriptor';

const DEFAULT_VERSION = talosDescriptor.versions.default;

export const TALOSCTL: ToolNeed = {
  name: 'talosctl',
  versionArguments: ['version', '--client', '--short'],
  // Each minor release generates machine configs in a different format.
  suits: (wanted = DEFAULT_VERSION) => `${minorOf(wanted)}.x`,
  versionToDownload: (wanted = DEFAULT_VERSION) => (isMinorOnly(wanted) ? `${wanted}.0` : wanted),
  release(version, platform) {
    const folder = `https://github.com/siderolabs/talos/releases/download/${version}`;
    const file = programName(`talosctl-${platform.os}-${platform.arch}`, platform);
    return { url: `${folder}/${file}`, checksumsUrl: `${folder}/sha256sum.txt` };
  },
};
