import type { KeyFiles } from '../../machines/keyFiles';
import { WORK_FOLDER } from '../../machines/preparation';
import { streamFiles, streamOutput } from '../../machines/saveOutput';
import { SlipwayError } from '../../support/errors';
import { lastLines } from '../../support/lines';
import { MINUTE } from '../../support/wait';
import type { BackupMethod } from '../backupMethod';
import { damagedKeys, fileInKeys } from '../keysTar';
import { TOKEN } from './service';

/** The token decrypts the certificate authorities, which k3s keeps in its datastore. */
export const KEY_FILES: KeyFiles = { paths: [TOKEN, '/etc/rancher'] };

/** Prints status 503 if etcd has no quorum. A full etcd (NOSPACE) still has the newest data. */
export const HEALTH_COMMAND = [
  ...['curl', '-sS', '--noproxy', '*', '--max-time', '15', '-o', '/dev/null'],
  ...['--write-out', '%{http_code}', 'http://127.0.0.1:2381/health?exclude=NOSPACE'],
];

// k3s writes a metadata folder next to the snapshot folder.
const SCRATCH = `${WORK_FOLDER}/backup`;
const SNAPSHOTS = `${SCRATCH}/snapshots`;
// These override the server's own settings for snapshots.
const PLACE = [`--etcd-snapshot-dir=${SNAPSHOTS}`, '--etcd-s3=false'];

export const k3sBackup: BackupMethod = {
  keysEntry: 'keys.tar',
  readKeys: ({ shell }) => streamFiles(shell, KEY_FILES),

  async identityOf(keys) {
    const caHash = /^K10([\da-f]{64})::/.exec(fileInKeys(keys, TOKEN).toString())?.[1];
    if (caHash) return caHash;
    throw damagedKeys(`${TOKEN} has no certificate authority hash`);
  },

  isCutOff: async ({ shell }) => (await shell.attempt(HEALTH_COMMAND)).stdout === '503',

  etcdEntry: 'etcd.db',
  async *readEtcd({ shell }, activity) {
    const hint = `See \`journalctl -u k3s\` on ${shell.machine}.`;
    await shell.run(['rm', '-rf', SCRATCH]);
    await shell.run(['mkdir', '-p', SNAPSHOTS]);
    await shell.run(['chmod', '0700', SCRATCH]);
    const save = ['save', '--name=slipway', '--etcd-snapshot-compress=false', ...PLACE];
    await shell.run(['k3s', 'etcd-snapshot', ...save], { timeoutMs: 5 * MINUTE, hint });

    // k3s can exit with 0 without having taken a snapshot.
    const name = lastLines(await shell.run(['ls', SNAPSHOTS]), 1);
    if (!name) throw new SlipwayError(`k3s did not take a snapshot on ${shell.machine}.`, { hint });
    try {
      yield* streamOutput(shell, ['cat', `${SNAPSHOTS}/${name}`], hint);
    } finally {
      // Deleting the snapshot through k3s also removes it from the cluster's list of snapshots.
      await shell
        .attempt(['k3s', 'etcd-snapshot', 'delete', ...PLACE, name])
        .then(() => shell.run(['rm', '-rf', SCRATCH]))
        .catch(() => activity.warn(`A snapshot was left in ${SCRATCH} on ${shell.machine}.`));
    }
  },
};
