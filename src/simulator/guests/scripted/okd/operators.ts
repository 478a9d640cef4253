/** The status that OKD's operators report, computed on each request. */
import { compare } from 'semver';
import { z } from 'zod';
import { channelOf, kubernetesOf, okdReleases, releaseImage } from '../../../okdReleases';
import type { OkdCluster } from './cluster';

const apiVersion = 'config.openshift.io/v1';
const operators = [
  ...['etcd', 'kube-apiserver', 'machine-config', 'network', 'dns', 'image-registry'],
  ...['ingress', 'monitoring', 'authentication', 'console'],
];

const specSchema = z.looseObject({
  channel: z.string(),
  upstream: z.string().optional(),
  desiredUpdate: z.object({ version: z.string(), image: z.string().optional() }).optional(),
});

function conditions(states: Record<string, boolean | string>): object[] {
  return Object.entries(states).map(([type, state]) => {
    const message = typeof state === 'string' ? state : undefined;
    return { type, status: state ? 'True' : 'False', message };
  });
}

export function defineKinds(cluster: OkdCluster): void {
  const kinds = [
    ['config.openshift.io', 'ClusterOperator'],
    ['config.openshift.io', 'ClusterVersion'],
    ['operator.openshift.io', 'Etcd'],
  ] as const;
  for (const [group, kind] of kinds) {
    const plural = `${kind.toLowerCase()}s`;
    const versions = [{ name: 'v1', served: true }];
    cluster.put({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, names: { kind, plural }, scope: 'Cluster', versions },
    });
  }
}

export function reportEtcd(cluster: OkdCluster, isAlone: boolean): void {
  const states = { EtcdBootstrapMemberRemoved: isAlone };
  const object = { apiVersion: 'operator.openshift.io/v1', kind: 'Etcd' };
  cluster.put({
    ...object,
    metadata: { name: 'cluster' },
    status: { conditions: conditions(states) },
  });
}

/** Operators become available in order. Ingress and those after it need a reachable router. */
function reportOperators(cluster: OkdCluster): boolean {
  const elapsed = Date.now() - cluster.changingSince;
  const troubles = operators.map((name, index) => {
    const isDue =
      elapsed >= (cluster.clock.milliseconds('okdOperators') * (index + 1)) / operators.length;
    const needsRouter = index >= operators.indexOf('ingress');
    const trouble = isDue ? needsRouter && cluster.ingressFault() : 'Rolling out';
    const status = {
      conditions: conditions({ Available: !trouble, Progressing: trouble ?? false }),
    };
    cluster.put({ apiVersion, kind: 'ClusterOperator', metadata: { name }, status });
    return trouble;
  });
  return !troubles.some(Boolean);
}

export function reconcile(cluster: OkdCluster): void {
  const written = cluster.get('ClusterVersion', 'version')?.spec;
  const spec = specSchema.parse(written ?? { channel: 'stable-scos-4' });
  const served = spec.upstream === 'https://updates.okd.io/api/updates/graph' ? okdReleases : [];
  const offered = served.filter(
    (version) => channelOf(version) === spec.channel && compare(version, cluster.release) > 0,
  );
  const wanted = spec.desiredUpdate?.version ?? cluster.release;
  const refusal =
    wanted !== cluster.release &&
    (offered.includes(wanted) ? cluster.upgradeBlocker : `${wanted} is not an available update`);
  if (wanted !== cluster.release && !refusal) {
    Object.assign(cluster, { release: wanted, version: kubernetesOf(wanted) });
    Object.assign(cluster, { changingSince: Date.now(), isSettled: false });
  }
  const areReady = reportOperators(cluster);
  cluster.isSettled ||= areReady;
  const { release, isSettled } = cluster;
  const accepted = { type: 'ReleaseAccepted', status: refusal ? 'False' : 'True' };
  const status = {
    conditions: [
      ...conditions({
        Available: isSettled,
        Progressing: !isSettled && `Working towards ${release}`,
      }),
      {
        ...accepted,
        message: refusal
          ? `Preconditions failed for payload loaded version="${wanted}": ${refusal}`
          : undefined,
      },
    ],
    availableUpdates: offered.map((version) => ({ version, image: releaseImage(version) })),
    history: [{ version: release, state: isSettled ? 'Completed' : 'Partial' }],
  };
  cluster.put({ apiVersion, kind: 'ClusterVersion', metadata: { name: 'version' }, spec, status });
}
