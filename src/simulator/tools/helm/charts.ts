/** The objects that Slipway's built-in charts and Flux's chart create. Others create none. */
import { z } from 'zod';
import type { KubernetesObject } from '../../guests/kubeApi/resources';
import type { Chart } from './repositories';

export interface Release {
  name: string;
  namespace: string;
  chart: Chart;
  values: Record<string, unknown>;
}

const ciliumValues = z.looseObject({
  ipam: z.looseObject({ mode: z.enum(['kubernetes', 'cluster-pool', 'multi-pool']) }).optional(),
  operator: z.looseObject({ replicas: z.int().min(1).optional() }).optional(),
  kubeProxyReplacement: z.union([z.boolean(), z.enum(['true', 'false'])]).optional(),
  k8sServiceHost: z.string().optional(),
  k8sServicePort: z.union([z.int(), z.string()]).optional(),
});

const metallbValues = z.looseObject({
  frrk8s: z.looseObject({ enabled: z.boolean().optional() }).optional(),
  speaker: z.looseObject({ ignoreExcludeLB: z.boolean().optional() }).optional(),
});

const csiValues = z.looseObject({
  // Without a config, the real chart would install, and its controller would never start.
  existingConfigSecret: z.string().min(1),
  hostAliases: z.array(z.strictObject({ ip: z.ipv4(), hostnames: z.array(z.string()) })).optional(),
  extraVolumes: z.array(z.looseObject({ name: z.string() })).default([]),
  extraVolumeMounts: z
    .array(z.looseObject({ name: z.string(), mountPath: z.string() }))
    .default([]),
});

function check<T>(schema: z.ZodType<T>, values: unknown): T {
  const result = schema.safeParse(values);
  if (result.success) return result.data;
  throw new Error(`values don't meet the chart's schema:\n${z.prettifyError(result.error)}`);
}

function onEveryNode(name: string, namespace: string, image: string): KubernetesObject[] {
  const labels = { 'app.kubernetes.io/name': name };
  const pod = { hostNetwork: true, serviceAccountName: name, containers: [{ name, image }] };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name, namespace }, spec },
  ];
}

function definition(apiVersion: string, kind: string, plural: string): KubernetesObject {
  const [group, version] = apiVersion.split('/');
  const versions = [{ name: version, served: true, storage: true }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: 'Namespaced', versions },
  };
}

function cilium({ namespace, chart, values }: Release): KubernetesObject[] {
  const { kubeProxyReplacement, k8sServiceHost, k8sServicePort } = check(ciliumValues, values);
  // The real chart would install, and its pods would then wait forever.
  if (String(kubeProxyReplacement) === 'true' && !(k8sServiceHost && k8sServicePort)) {
    throw new Error('without kube-proxy, Cilium needs k8sServiceHost and k8sServicePort');
  }
  return onEveryNode('cilium', namespace, `quay.io/cilium/cilium:v${chart.version}`);
}

function metallb({ namespace, chart, values }: Release): KubernetesObject[] {
  check(metallbValues, values);
  const group = 'metallb.io';
  const names = ['IPAddressPool', 'L2Advertisement', 'BGPAdvertisement'].map((kind) => ({
    kind,
    plural: `${kind.toLowerCase()}s`,
  }));
  const rules = [{ apiGroups: [group], resources: names.map(({ plural }) => plural) }];
  return [
    ...names.map(({ kind, plural }) => definition(`${group}/v1beta1`, kind, plural)),
    ...onEveryNode('metallb-speaker', namespace, `quay.io/metallb/speaker:v${chart.version}`),
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'metallb-webhook-configuration' },
      webhooks: [{ name: `validation.${group}`, rules }],
    },
  ];
}

function proxmoxCsi({ name, namespace, values }: Release): KubernetesObject[] {
  const { extraVolumes, extraVolumeMounts } = check(csiValues, values);
  const stray = extraVolumeMounts.find(
    (mount) => !extraVolumes.some(({ name }) => name === mount.name),
  );
  if (stray) throw new Error(`volumeMounts: Not found: "${stray.name}"`);
  const driver = { name: 'csi.proxmox.sinextra.dev' };
  return [
    { apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: driver },
    ...onEveryNode(`${name}-node`, namespace, 'ghcr.io/sergelogvinov/proxmox-csi-node:v0.19.1'),
  ];
}

function flux2(): KubernetesObject[] {
  return [
    definition('source.toolkit.fluxcd.io/v1', 'GitRepository', 'gitrepositories'),
    definition('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'kustomizations'),
  ];
}

const charts = new Map(
  Object.entries({ cilium, flux2, metallb, 'proxmox-csi-plugin': proxmoxCsi }),
);

export function render(release: Release): KubernetesObject[] {
  return charts.get(release.chart.name)?.(release) ?? [];
}
