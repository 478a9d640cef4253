import { parse } from 'yaml';

export type Role = 'server' | 'agent';

/** The contents of k3s/flags.json. */
export interface Flags {
  server: string[];
  agent: string[];
  types: Record<string, string>;
}

export type Config = Record<string, unknown>;

function fitsType(type: string, value: unknown): boolean {
  if (type === 'Bool') return typeof value === 'boolean';
  if (type === 'Int') return Number.isInteger(value);
  const values = type === 'StringSlice' ? [value].flat() : [value];
  return values.every((one) => typeof one !== 'object');
}

/** Stricter than k3s, which only warns of a key that it does not know. */
export function readConfig(text: string, role: Role, flags: Flags): Config {
  const config: Config = parse(text, { version: '1.1' }) ?? {};
  for (const [key, value] of Object.entries(config)) {
    if (!flags[role].includes(key)) throw new Error(`unknown flag for k3s ${role}: ${key}`);
    if (!fitsType(flags.types[key], value)) throw new Error(`${key} is not a ${flags.types[key]}`);
  }
  if (role === 'agent' && !config.server) throw new Error('--server is required');
  if (config.server && !config.token) throw new Error('--token is required');
  return config;
}

/** The settings that all servers of a cluster must share. */
export function criticalSettings(config: Config): string {
  const keys = [
    'cluster-cidr',
    'service-cidr',
    'flannel-backend',
    'disable-network-policy',
    'secrets-encryption',
  ];
  return JSON.stringify(keys.map((key) => config[key]));
}
