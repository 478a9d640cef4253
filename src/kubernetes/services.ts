import { z } from 'zod';
import type { KubernetesApi } from './api';

const SERVICE_LABEL = 'kubernetes.io/service-name';

const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string(),
  labels: z.record(z.string(), z.string()).optional(),
});

const serviceSchema = z.object({
  metadata: metadataSchema,
  spec: z.object({ type: z.string().optional() }),
  status: z.object({
    loadBalancer: z.object({
      ingress: z
        .array(z.object({ ip: z.string().optional(), hostname: z.string().optional() }))
        .default([]),
    }),
  }),
});

const sliceSchema = z.object({
  metadata: metadataSchema,
  endpoints: z
    .array(z.object({ conditions: z.object({ ready: z.boolean().optional() }).optional() }))
    .nullish(),
});

type Service = z.infer<typeof serviceSchema>;
type Slice = z.infer<typeof sliceSchema>;

function backs({ metadata, endpoints }: Slice, service: Service): boolean {
  const { name, namespace } = service.metadata;
  if (metadata.namespace !== namespace || metadata.labels?.[SERVICE_LABEL] !== name) return false;
  // The API omits `ready` if it is unknown, and its documentation says to treat that as ready.
  return (endpoints ?? []).some(({ conditions }) => conditions?.ready !== false);
}

function describe(service: Service, slices: Slice[]): string[] {
  const { name, namespace } = service.metadata;
  const [ingress] = service.status.loadBalancer.ingress;
  const address = ingress?.ip ?? ingress?.hostname;
  const isBacked = slices.some((slice) => backs(slice, service));
  const subject = `The LoadBalancer service ${namespace}/${name}`;
  const checkPods = 'check that its pods are running and match its selector';
  const checkPool = 'check that `addons.metallb` is set and has a free address';
  if (address && isBacked) return [];
  if (address)
    return [`${subject} has no ready pod, so ${address} does not respond: ${checkPods}.`];
  if (isBacked) return [`${subject} has no address: ${checkPool}.`];
  return [`${subject} has no address and no ready pod: ${checkPool}, and ${checkPods}.`];
}

/** A sentence for each LoadBalancer service that cannot serve traffic. */
export async function describeIdleLoadBalancers(
  api: KubernetesApi,
  signal?: AbortSignal,
): Promise<string[]> {
  const list = async <T>(path: string, item: z.ZodType<T>): Promise<T[]> =>
    z.object({ items: z.array(item) }).parse(await api.get(path, signal)).items;
  const services = await list('/api/v1/services', serviceSchema);
  const balancers = services.filter((service) => service.spec.type === 'LoadBalancer');
  if (balancers.length === 0) return [];
  const slices = await list('/apis/discovery.k8s.io/v1/endpointslices', sliceSchema);
  return balancers.flatMap((service) => describe(service, slices));
}
