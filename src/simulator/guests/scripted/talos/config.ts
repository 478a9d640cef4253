/** The parts of a Talos 1.12 or 1.13 machine config that the simulator uses. */
import { z } from 'zod';
import type { Certificate } from '../../../certificates';
import { check, parseDocuments } from '../documents';
import { ProgramError } from '../shell/process';

/** Keys that Talos accepts and the simulator ignores. */
function unread(names: string): Record<string, z.ZodOptional> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, z.unknown().optional()]));
}

const pem = z.base64().transform((data) => Buffer.from(data, 'base64').toString());

/** A worker's config has the certificates without their keys. */
export const keyPair = z
  .strictObject({ crt: pem, key: pem })
  .transform(({ crt, key }): Certificate => ({ cert: crt, key }));

const taint = z.strictObject({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
});

const subnetFilter = z.preprocess(
  (text) => String(text).replace(/^!/, ''),
  z.union([z.cidrv4(), z.cidrv6()]),
);

const machine = z.strictObject({
  ...unread(`acceptedCAs baseRuntimeSpecOverrides certSANs controlPlane disks features files
    install kernel logging nodeAnnotations nodeTaints pods registries seccompProfiles sysctls sysfs
    systemDiskEncryption time udev`),
  type: z.enum(['controlplane', 'worker']),
  token: z.string(),
  ca: keyPair,
  env: z.record(z.string(), z.string()).optional(),
  nodeLabels: z.record(z.string(), z.string()).default({}),
  network: z
    .looseObject({ hostname: z.never('static hostname is already set').optional() })
    .optional(),
  kubelet: z.strictObject({
    ...unread(`clusterDNS credentialProviderConfig defaultRuntimeSeccompProfileEnabled
      disableManifestsDirectory extraArgs extraMounts skipNodeRegistration`),
    image: z.string(),
    registerWithFQDN: z.boolean().optional(),
    nodeIP: z.strictObject({ validSubnets: z.array(subnetFilter) }).optional(),
    extraConfig: z.looseObject({ registerWithTaints: z.array(taint).optional() }).optional(),
  }),
});

const cluster = z.strictObject({
  ...unread(`acceptedCAs adminKubeconfig aescbcEncryptionSecret aggregatorCA controllerManager coreDNS discovery etcd
    externalCloudProvider extraManifestHeaders extraManifests id inlineManifests scheduler secret
    secretboxEncryptionSecret serviceAccount`),
  clusterName: z.string(),
  token: z.string(),
  ca: keyPair,
  controlPlane: z.looseObject({ endpoint: z.url({ protocol: /^https$/ }) }),
  apiServer: z.looseObject({ certSANs: z.array(z.string()).default([]) }).optional(),
  allowSchedulingOnControlPlanes: z.boolean().optional(),
  proxy: z.looseObject({ disabled: z.boolean().optional() }).optional(),
  network: z.strictObject({
    dnsDomain: z.string(),
    podSubnets: z.array(z.union([z.cidrv4(), z.cidrv6()])),
    serviceSubnets: z.array(z.union([z.cidrv4(), z.cidrv6()])),
    cni: z.looseObject({ name: z.enum(['flannel', 'custom', 'none']) }).optional(),
  }),
});

const mainSchema = z.strictObject({
  ...unread('debug persist'),
  version: z.literal('v1alpha1'),
  machine,
  cluster,
});

const name = z.string();
const documentSchemas = {
  HostnameConfig: z
    .strictObject({ hostname: name.optional(), auto: z.enum(['stable', 'off']).optional() })
    .refine(
      ({ hostname, auto }) => !hostname || auto !== 'stable',
      "'auto' and 'hostname' cannot be set at the same time",
    ),
  LinkConfig: z.strictObject({
    ...unread('multicast'),
    name,
    up: z.boolean().optional(),
    mtu: z.int().optional(),
    addresses: z.array(z.looseObject({ address: z.union([z.cidrv4(), z.cidrv6()]) })).default([]),
    routes: z
      .array(z.looseObject({ destination: z.string().optional(), gateway: z.string().optional() }))
      .default([]),
  }),
  LinkAliasConfig: z.strictObject({ name, selector: z.strictObject({ match: z.string() }) }),
  DHCPv4Config: z.strictObject({
    ...unread('duidRaw ignoreHostname routeMetric'),
    name,
    clientIdentifier: z.enum(['none', 'mac', 'duid']).optional(),
  }),
  ResolverConfig: z.strictObject({
    ...unread('searchDomains'),
    nameservers: z.array(z.strictObject({ address: z.union([z.ipv4(), z.ipv6()]) })).default([]),
  }),
  Layer2VIPConfig: z.strictObject({ name: z.ipv4(), link: name }),
};

type Kind = keyof typeof documentSchemas;
export type MachineConfig = z.infer<typeof mainSchema> & { text: string } & {
  [Key in Kind]: z.infer<(typeof documentSchemas)[Key]>[];
};

const headerSchema = z.looseObject({
  apiVersion: z.literal('v1alpha1'),
  kind: z.string().regex(/Config$/, 'not registered'),
});

/** Documents of other kinds are accepted and ignored. */
export function readMachineConfig(text: string): MachineConfig {
  const [first, ...rest] = parseDocuments(text, 'config');
  const main = check(mainSchema, first, 'v1alpha1');
  const documents = rest.map((document) => check(headerSchema, document, 'document'));
  const byKind = Object.entries(documentSchemas).map(([kind, schema]) => {
    const bodies = documents
      .filter((document) => document.kind === kind)
      .map((document) => Object.entries(document).filter(([key]) => !(key in headerSchema.shape)));
    return [kind, bodies.map((body) => check<unknown>(schema, Object.fromEntries(body), kind))];
  });
  const config = { ...main, ...Object.fromEntries(byKind), text } as MachineConfig;
  if (config.machine.type === 'worker' && config.Layer2VIPConfig.length > 0) {
    throw new ProgramError('virtual (shared) IP is not allowed on non-controlplane nodes');
  }
  return config;
}
