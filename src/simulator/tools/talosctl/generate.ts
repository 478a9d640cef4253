/** `talosctl gen`. It writes only to standard output. */
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import { createAuthority, loadAuthority, type Certificate } from '../../certificates';
import { check } from '../../guests/scripted/documents';
import { keyPair, readMachineConfig } from '../../guests/scripted/talos/config';
import type { Invocation } from '../standIn';
import { applyPatch, type Document } from './patches';

const defaultKubernetes: Record<string, string> = {
  'v1.12': '1.35.2',
  'v1.13': '1.36.3',
  'v1.14': '1.37.1',
};

const secretsSchema = z.object({
  secrets: z.object({ bootstraptoken: z.string() }),
  trustdinfo: z.object({ token: z.string() }),
  certs: z.object({ os: keyPair, k8s: keyPair }),
});

const patchFiles = z.array(z.string().startsWith('@')).default([]);

const flagsSchema = z.object({
  'with-secrets': z.string(),
  'talos-version': z.string(),
  'output-types': z.enum(['controlplane', 'worker', 'talosconfig']),
  output: z.literal('-'),
  'install-image': z.string().optional(),
  'with-docs': z.enum(['true', 'false']).optional(),
  'with-examples': z.enum(['true', 'false']).optional(),
  'kubernetes-version': z
    .string()
    .regex(/^1\.\d+\.\d+/)
    .optional(),
  'additional-sans': z.array(z.string()).default([]),
  'registry-mirror': z.array(z.string().regex(/^[^=]+=./)).default([]),
  'config-patch': patchFiles,
  'config-patch-control-plane': patchFiles,
  'config-patch-worker': patchFiles,
});

type MachineType = 'controlplane' | 'worker';

interface Order {
  name: string;
  endpoint: string;
  minor: string;
  flags: z.infer<typeof flagsSchema>;
  bundle: z.infer<typeof secretsSchema>;
}

const text = { type: 'string' } as const;
const texts = { type: 'string', multiple: true } as const;

function toYaml(document: object): string {
  return stringify(document, { compat: 'yaml-1.1', lineWidth: 0 });
}

function base64(pem: string): string {
  return Buffer.from(pem).toString('base64');
}

function encode({ cert, key }: Certificate, withKey = true): object {
  return { crt: base64(cert), key: withKey ? base64(key) : '' };
}

function checkShape(wanted: string | undefined, minor: string): void {
  if ((wanted === 'v1.12' || wanted === 'v1.13') && wanted <= minor) return;
  throw new Error(`--talos-version=${wanted} is not simulated for talosctl ${minor}`);
}

function secretsOf(machineConfig: string): string {
  const { machine, cluster } = readMachineConfig(machineConfig);
  return toYaml({
    secrets: { bootstraptoken: cluster.token },
    trustdinfo: { token: machine.token },
    certs: { k8s: encode(cluster.ca), os: encode(machine.ca) },
  });
}

export async function generateSecrets({ args, cwd }: Invocation, minor: string): Promise<string> {
  const options = { 'talos-version': text, 'output-file': text, 'from-controlplane-config': text };
  const { values } = parseArgs({ args, options });
  if (values['output-file'] !== '-') throw new Error('give --output-file=-');
  const source = values['from-controlplane-config'];
  if (source) return secretsOf(await readFile(resolve(cwd, source), 'utf8'));
  checkShape(values['talos-version'], minor);
  const token = (): string => `${randomBytes(3).toString('hex')}.${randomBytes(8).toString('hex')}`;
  return toYaml({
    secrets: { bootstraptoken: token() },
    trustdinfo: { token: token() },
    certs: {
      k8s: encode(await createAuthority('O=kubernetes')),
      os: encode(await createAuthority('O=talos')),
    },
  });
}

async function talosconfig({ name, bundle }: Order): Promise<string> {
  const { os } = bundle.certs;
  const client = await (await loadAuthority(os)).issueClient('O=os:admin');
  const context = { endpoints: [], ca: base64(os.cert), ...encode(client) };
  return toYaml({ context: name, contexts: { [name]: context } });
}

function baseDocuments(
  { name, endpoint, minor, flags, bundle }: Order,
  type: MachineType,
): Document[] {
  const isControlPlane = type === 'controlplane';
  const kubernetes = flags['kubernetes-version'] ?? defaultKubernetes[minor];
  const machine = {
    type,
    token: bundle.trustdinfo.token,
    ca: encode(bundle.certs.os, isControlPlane),
    kubelet: { image: `ghcr.io/siderolabs/kubelet:v${kubernetes}` },
    install: { disk: '/dev/sda', image: flags['install-image'] },
    ...(isControlPlane && {
      nodeLabels: { 'node.kubernetes.io/exclude-from-external-load-balancers': '' },
    }),
  };
  const cluster = {
    clusterName: name,
    controlPlane: { endpoint },
    token: bundle.secrets.bootstraptoken,
    ca: encode(bundle.certs.k8s, isControlPlane),
    network: {
      dnsDomain: 'cluster.local',
      podSubnets: ['10.244.0.0/16'],
      serviceSubnets: ['10.96.0.0/12'],
    },
    ...(isControlPlane && {
      apiServer: {
        certSANs: flags['additional-sans'],
        admissionControl: [{ name: 'PodSecurity' }],
        auditPolicy: { apiVersion: 'audit.k8s.io/v1', kind: 'Policy' },
      },
    }),
  };
  const apiVersion = 'v1alpha1';
  const mirrors = flags['registry-mirror'].map((mirror) => {
    const [registry, url] = mirror.split('=');
    return { apiVersion, kind: 'RegistryMirrorConfig', name: registry, endpoints: [{ url }] };
  });
  const hostname = { apiVersion, kind: 'HostnameConfig', auto: 'stable' };
  return [{ version: apiVersion, machine, cluster }, ...mirrors, hostname];
}

export async function generateConfig({ args, cwd }: Invocation, minor: string): Promise<string> {
  const options = Object.entries(flagsSchema.shape).map(
    ([flag, schema]) => [flag, schema instanceof z.ZodDefault ? texts : text] as const,
  );
  const parsed = parseArgs({ args, allowPositionals: true, options: Object.fromEntries(options) });
  const flags = check(flagsSchema, parsed.values, 'invalid flags');
  const [name = '', endpoint = '', ...rest] = parsed.positionals;
  if (!/^https:\/\/.+:\d+$/.test(endpoint) || rest.length > 0) {
    throw new Error('expected a cluster name, and an endpoint such as https://host:6443');
  }
  checkShape(flags['talos-version'], minor);
  const read = async (file: string): Promise<unknown> =>
    parse(await readFile(resolve(cwd, file), 'utf8')) as unknown;
  const bundle = check(secretsSchema, await read(flags['with-secrets']), 'secrets bundle');
  const order = { name, endpoint, minor, flags, bundle };
  if (flags['output-types'] === 'talosconfig') return talosconfig(order);

  const patched = async (type: MachineType, files: string[]): Promise<Document[]> => {
    const patches = await Promise.all(files.map((file) => read(file.slice(1))));
    return patches.reduce<Document[]>(applyPatch, baseDocuments(order, type));
  };
  // Both configs are patched whichever one is requested, so a shared patch must apply to both.
  const forAll = flags['config-patch'];
  const configs = {
    controlplane: await patched('controlplane', [
      ...forAll,
      ...flags['config-patch-control-plane'],
    ]),
    worker: await patched('worker', [...forAll, ...flags['config-patch-worker']]),
  };
  return configs[flags['output-types']].map(toYaml).join('---\n');
}
