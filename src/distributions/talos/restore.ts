/** Talos's own procedure: erase etcd on every control plane, then bootstrap one from the snapshot. */
import { minor } from 'semver';
import type { RestoreMethod } from '../restoreMethod';
import { recoverEtcd } from './bootstrap';
import { TALOS_PORT, withNode } from './talosctl';

/** No reboot, because a control plane that came back early would rejoin the old etcd. */
export function resetArguments(version: string): string[] {
  // From 1.14 on etcd may have a partition of its own. Earlier releases refuse its label.
  const labels = minor(version) >= 14 ? 'EPHEMERAL,ETCD' : 'EPHEMERAL';
  return ['reset', '--graceful=false', `--system-labels-to-wipe=${labels}`, '--wait=false'];
}

export const talosRestore: RestoreMethod = {
  identityOn: async ({ record }) => record.secretsId ?? '',
  erasesControlPlanes: true,
  discoveryPort: TALOS_PORT,

  async reset({ node, activity }) {
    await withNode(node, activity, (call) => call(...resetArguments(node.record.cluster.version)));
  },

  async init({ node, snapshot, correctObjects, activity }) {
    if (snapshot) await recoverEtcd(node, snapshot, activity);
    await correctObjects();
  },
};
