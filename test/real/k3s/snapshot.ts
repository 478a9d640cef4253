import { createHash, randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { parseArgs } from 'node:util';

const SIZE_BYTES = 4 << 20;

/** `k3s etcd-snapshot`. What it saves is noise that ends as etcd's snapshots do. */
export function etcdSnapshot(args: string[]): void {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      name: text,
      'etcd-snapshot-dir': text,
      'etcd-snapshot-compress': text,
      'etcd-s3': text,
    },
  });
  const [command, name] = positionals;
  const folder = values['etcd-snapshot-dir'];
  if (command === 'delete') return rmSync(`${folder}/${name}`);
  if (command !== 'save') throw new Error(`the stand-in has no etcd-snapshot ${command}`);
  const data = randomBytes(SIZE_BYTES);
  const snapshot = Buffer.concat([data, createHash('sha256').update(data).digest()]);
  writeFileSync(`${folder}/${values.name}-${hostname()}-${Date.now()}`, snapshot, { mode: 0o600 });
}
