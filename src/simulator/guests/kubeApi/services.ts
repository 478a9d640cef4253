/** What the controllers derive from a Service: its external address and its endpoints. */
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import type { Cluster } from './cluster';
import type { KubernetesObject } from './resources';

const labels = z.record(z.string(), z.string());
const serviceSchema = z.object({
  spec: z.object({ type: z.string().optional(), selector: labels.optional() }),
});
const workloadSchema = z.object({
  spec: z.object({
    replicas: z.int().min(1).optional(),
    template: z.object({ metadata: z.object({ labels }) }),
  }),
});
const poolSchema = z.object({ spec: z.object({ addresses: z.array(z.string()) }) });

function numberOf(address: ipaddr.IPv4): number {
  return Buffer.from(address.toByteArray()).readUInt32BE();
}

/** The first `count` addresses of a range or a subnet. */
function addressesIn(entry: string, count: number): string[] {
  const { IPv4 } = ipaddr;
  const ends = IPv4.isValidCIDR(entry)
    ? [IPv4.networkAddressFromCIDR(entry), IPv4.broadcastAddressFromCIDR(entry)]
    : entry.split('-').flatMap((end) => (IPv4.isValid(end.trim()) ? IPv4.parse(end.trim()) : []));
  const [first = 1, last = 0] = ends.map(numberOf);
  const length = Math.min(count, last - first + 1);
  return Array.from({ length }, (_, index) => IPv4.parse(String(first + index)).toString());
}

function addressOf(cluster: Cluster, service: KubernetesObject): string | undefined {
  const balancers = cluster.list('Service').filter((other) => {
    return serviceSchema.safeParse(other).data?.spec.type === 'LoadBalancer';
  });
  if (!balancers.includes(service)) return undefined;
  const entries = cluster
    .list('IPAddressPool')
    .flatMap((pool) => poolSchema.safeParse(pool).data?.spec.addresses ?? []);
  // k3s has a built-in load balancer, which uses the nodes' addresses.
  if (entries.length === 0 && cluster.distribution === 'k3s') {
    return cluster.readyKubelets()[0]?.address;
  }
  const addresses = entries.flatMap((entry) => addressesIn(entry, balancers.length));
  return addresses[balancers.indexOf(service)];
}

export function serviceStatus(cluster: Cluster, service: KubernetesObject): object {
  const ip = addressOf(cluster, service);
  return { loadBalancer: ip ? { ingress: [{ ip }] } : {} };
}

function podLabels(cluster: Cluster, namespace: string | undefined): Record<string, string>[] {
  const templates = ['Deployment', 'DaemonSet', 'StatefulSet']
    .flatMap((kind) => cluster.list(kind, namespace))
    .flatMap((owner) => workloadSchema.safeParse(owner).data ?? [])
    .map(({ spec }) => spec.template.metadata.labels);
  return [...templates, ...cluster.list('Pod', namespace).map((pod) => pod.metadata.labels ?? {})];
}

/** One slice for each Service with a selector. Pods are ready as soon as any node is Ready. */
export function endpointSlices(cluster: Cluster, within?: string): KubernetesObject[] {
  const ready = cluster.readyKubelets().length > 0;
  return cluster.list('Service', within).flatMap((service) => {
    const { name, namespace, creationTimestamp } = service.metadata;
    const selector = serviceSchema.safeParse(service).data?.spec.selector;
    if (!selector) return [];
    const endpoints = podLabels(cluster, namespace)
      .filter((pod) => Object.entries(selector).every(([key, value]) => pod[key] === value))
      .map(() => ({ conditions: { ready } }));
    const owner = { 'kubernetes.io/service-name': name };
    return {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { name: `${name}-slice`, namespace, labels: owner, creationTimestamp },
      addressType: 'IPv4',
      endpoints: endpoints.length > 0 ? endpoints : null,
    };
  });
}
