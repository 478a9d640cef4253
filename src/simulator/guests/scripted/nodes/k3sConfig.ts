import { z } from 'zod';
import { check, oneOrMany, parseFile } from '../documents';
import type { Files } from '../files';
import { type Process, ProgramError } from '../shell/process';

const configFile = '/etc/rancher/k3s/config.yaml';

// k3s only warns about unknown keys.
const configSchema = z.looseObject({
  'cluster-init': z.boolean().optional(),
  server: z.string().startsWith('https://').optional(),
  'datastore-endpoint': z.string().optional(),
  token: z.string().optional(),
  'node-name': z.string().optional(),
  'node-ip': z.string().optional(),
  'node-label': oneOrMany,
  'node-taint': oneOrMany,
  'tls-san': oneOrMany,
  'cluster-cidr': z.string().default('10.42.0.0/16'),
  'service-cidr': z.string().default('10.43.0.0/16'),
  'flannel-backend': z.string().default('vxlan'),
  snapshotter: z.enum(['overlayfs', 'native', 'fuse-overlayfs', 'stargz']).optional(),
  'disable-network-policy': z.boolean().default(false),
  'secrets-encryption': z.boolean().default(false),
});

export type K3sConfig = z.infer<typeof configSchema>;

export function readK3sConfig(files: Files): K3sConfig {
  const dropIns = files.list(`${configFile}.d`).filter((file) => /\.ya?ml$/.test(file));
  const parts = [configFile, ...dropIns].map((file) =>
    parseFile(z.looseObject({}), files.readOptional(file) ?? '', file),
  );
  return check(configSchema, Object.assign({}, ...parts), configFile);
}

export function checkSameSettings(first: K3sConfig, joining: K3sConfig, { stderr }: Process): void {
  const critical = [
    ...['cluster-cidr', 'service-cidr', 'cluster-dns', 'cluster-domain'],
    ...['flannel-backend', 'disable-network-policy', 'secrets-encryption'],
  ];
  const differing = critical.filter((key) => first[key] !== joining[key]);
  if (differing.length === 0) return;
  for (const key of differing)
    stderr(`level=warning msg="critical configuration mismatched: ${key}"\n`);
  throw new ProgramError(
    `critical configuration value mismatch between servers: ${differing.join(', ')}`,
  );
}

export function taintsOf(config: K3sConfig): object[] {
  return config['node-taint'].map((taint) => {
    const match = /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(taint);
    if (!match) throw new ProgramError(`invalid taint spec: ${taint}`);
    return { key: match[1], value: match[2], effect: match[3] };
  });
}
