/** Adds one machine's own settings to the cluster's Ignition config. */
import { gt } from 'semver';
import { z } from 'zod';
import type { GuestFile } from '../../machines/shell';
import type { ClusterSpec, Machine } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { nameServersOf } from './network';

/** The first version that supports kernel arguments. */
export const IGNITION_VERSION = '3.3.0';
export const LOGIN_USER = 'core';
// systemd and Ignition write to the last console.
const CONSOLES = ['console=tty0', 'console=ttyS0,115200n8'];

const sourcesSchema = z.array(z.looseObject({ source: z.string() }));
const configSchema = z.looseObject({
  ignition: z.looseObject({
    version: z.string().regex(/^3\.\d+\.\d+$/),
    config: z.looseObject({ merge: sourcesSchema.optional() }).optional(),
    security: z
      .looseObject({
        tls: z.looseObject({ certificateAuthorities: sourcesSchema.optional() }).optional(),
      })
      .optional(),
  }),
  kernelArguments: z.looseObject({ shouldExist: z.array(z.string()).optional() }).optional(),
  passwd: z
    .looseObject({ users: z.array(z.looseObject({ name: z.string() })).optional() })
    .optional(),
  storage: z
    .looseObject({ files: z.array(z.looseObject({ path: z.string() })).optional() })
    .optional(),
});

export type IgnitionConfig = z.infer<typeof configSchema>;

export interface Credentials {
  hostKey: { privateKey: string; publicKey: string };
  passwordHash?: string;
}

export function parseIgnition(text: string, source: string): IgnitionConfig {
  try {
    return configSchema.parse(JSON.parse(text));
  } catch {
    throw new SlipwayError(`${source} is not a valid version 3 Ignition config.`, {
      hint: 'Check that it belongs to this cluster, and that Slipway is up to date.',
    });
  }
}

/** The address is static, because a node's certificates and etcd membership are tied to it. */
function connectionProfile(spec: ClusterSpec, { mac, address, prefix }: Machine): string {
  const { gateway, mtu } = spec.network;
  return [
    ...['[connection]', 'id=slipway', 'type=ethernet', 'autoconnect-priority=1', ''],
    ...['[ethernet]', `mac-address=${mac}`, ...(mtu ? [`mtu=${mtu}`] : []), ''],
    ...['[ipv4]', 'method=manual', `address1=${address}/${prefix},${gateway}`],
    ...[`dns=${nameServersOf(spec).join(';')};`, 'may-fail=false', ''],
    ...['[ipv6]', 'method=disabled', ''],
  ].join('\n');
}

export function machineFiles(spec: ClusterSpec, machine: Machine): GuestFile[] {
  return [
    { path: '/etc/hostname', content: `${machine.name}\n`, mode: '0644' },
    {
      path: '/etc/NetworkManager/system-connections/slipway.nmconnection',
      content: connectionProfile(spec, machine),
      mode: '0600',
    },
  ];
}

function fileEntry({ path, content, mode }: GuestFile): { path: string; [key: string]: unknown } {
  const source = `data:;base64,${Buffer.from(content).toString('base64')}`;
  return { path, mode: parseInt(mode, 8), overwrite: true, contents: { source } };
}

function withPassword(passwd: IgnitionConfig['passwd'], passwordHash: string): object {
  const users = passwd?.users ?? [];
  const login = {
    ...users.find(({ name }) => name === LOGIN_USER),
    name: LOGIN_USER,
    passwordHash,
  };
  return { ...passwd, users: [...users.filter(({ name }) => name !== LOGIN_USER), login] };
}

export function machineIgnition(
  base: IgnitionConfig,
  spec: ClusterSpec,
  machine: Machine,
  { hostKey, passwordHash }: Credentials,
): string {
  const { ignition, kernelArguments, passwd, storage } = base;
  const keyPath = '/etc/ssh/ssh_host_ed25519_key';
  const ours: GuestFile[] = [
    ...machineFiles(spec, machine),
    { path: keyPath, content: hostKey.privateKey, mode: '0600' },
    { path: `${keyPath}.pub`, content: `${hostKey.publicKey}\n`, mode: '0644' },
  ];
  const theirs = (storage?.files ?? []).filter(
    ({ path }) => !ours.some((one) => one.path === path),
  );
  const version = gt(ignition.version, IGNITION_VERSION) ? ignition.version : IGNITION_VERSION;
  const shouldExist = [...new Set([...(kernelArguments?.shouldExist ?? []), ...CONSOLES])];
  return JSON.stringify({
    ...base,
    ignition: { ...ignition, version },
    kernelArguments: { ...kernelArguments, shouldExist },
    passwd: passwordHash ? withPassword(passwd, passwordHash) : passwd,
    storage: { ...storage, files: [...theirs, ...ours.map(fileEntry)] },
  });
}
