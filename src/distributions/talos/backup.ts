import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BackupMethod } from '../backupMethod';
import { readClusterSecrets } from '../keptSecrets';
import { talosSecrets } from './secrets';
import { withNode } from './talosctl';

export const talosBackup: BackupMethod = {
  async saveKeys({ workstation, record }, folder) {
    const { name } = record.cluster;
    const id = record.secretsId ?? '';
    const secrets = await readClusterSecrets(talosSecrets, workstation.home, name, id);
    await writeFile(join(folder, 'secrets.yaml'), secrets, { mode: 0o600 });
  },

  async saveEtcd(node, file, activity) {
    await withNode(node, activity, (call) => call('etcd', 'snapshot', file));
  },
};
