/** Uses etcd's HTTP gateway, which needs neither etcdctl nor a working API server. */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { KeyFiles } from '../../machines/keyFiles';
import { streamFiles, streamOutput } from '../../machines/saveOutput';
import { SlipwayError } from '../../support/errors';
import { LineSplitter } from '../../support/lines';
import type { BackupMethod } from '../backupMethod';
import { fileInKeys } from '../keysTar';
import { gatewayCall } from './etcd';

/** `kubeadm upgrade` leaves a full copy of etcd's data in `tmp`. */
export const KEY_FILES: KeyFiles = {
  paths: ['/etc/kubernetes'],
  excluded: ['/etc/kubernetes/tmp'],
};

/** kubeadm creates this only for an etcd member. The manifest may be moved away during a repair. */
export const PEER_CERTIFICATE = '/etc/kubernetes/pki/etcd/peer.crt';
export const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';

/** A read is linearizable, so it fails without a quorum. */
export const READ_COMMAND = [
  ...gatewayCall('kv/range', { key: 'AA==' }),
  ...['--fail', '--max-time', '15'],
];

export const SNAPSHOT_COMMAND = [...gatewayCall('maintenance/snapshot', {}), '--fail'];

const pieceSchema = z.object({ result: z.object({ blob: z.string().default('') }) });

function pieceIn(line: string, hint: string): Buffer {
  try {
    return Buffer.from(pieceSchema.parse(JSON.parse(line)).result.blob, 'base64');
  } catch {
    // A truncated line contains cluster data, so only etcd's own error is shown.
    const evidence = line.startsWith('{"error"') ? line : undefined;
    throw new SlipwayError('etcd stopped sending its snapshot before the end.', { evidence, hint });
  }
}

/** The gateway sends one line of JSON for each piece of the snapshot. */
async function* decodeSnapshot(
  chunks: AsyncIterable<Buffer>,
  hint: string,
): AsyncGenerator<Buffer> {
  const pieces: Buffer[] = [];
  const lines = new LineSplitter((line) => pieces.push(pieceIn(line, hint)));
  for await (const chunk of chunks) {
    lines.write(chunk.toString());
    yield* pieces.splice(0);
  }
}

export const kubeadmBackup: BackupMethod = {
  keysEntry: 'keys.tar',
  readKeys: ({ shell }) => streamFiles(shell, KEY_FILES),

  async identityOf(keys) {
    const authority = fileInKeys(keys, '/etc/kubernetes/pki/ca.crt');
    return createHash('sha256').update(authority).digest('hex');
  },

  runsEtcd: async ({ shell }) =>
    (await shell.exists(ETCD_MANIFEST)) || shell.exists(PEER_CERTIFICATE),

  isCutOff: async ({ shell }) => (await shell.attempt(READ_COMMAND)).exitCode !== 0,

  etcdEntry: 'etcd.db',
  readEtcd({ shell }) {
    const hint = `See etcd's log under /var/log/pods on ${shell.machine}.`;
    return decodeSnapshot(streamOutput(shell, SNAPSHOT_COMMAND, hint), hint);
  },
};
