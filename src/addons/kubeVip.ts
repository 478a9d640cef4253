import { z } from 'zod';
import type { KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import type { KubernetesObject } from '../kubernetes/objects';
import { findObject } from '../kubernetes/recreate';
import { retryWhileTransient } from '../kubernetes/waits';
import { NETWORK_INTERFACE } from '../machines/networkInterface';
import type { Activity } from '../support/activity';
import { differences } from '../support/differences';
import { manifestAddon, type Addon } from './addon';
import { accountWithRules, fromField, hostDaemonSet, NETWORK_CAPABILITIES } from './parts';

export const KUBE_VIP = 'kube-vip';
const NAMESPACE = 'kube-system';
const IMAGE = 'ghcr.io/kube-vip/kube-vip';
export const VERSION = 'v1.2.3';
const DAEMON_SET = `/apis/apps/v1/namespaces/${NAMESPACE}/daemonsets/${KUBE_VIP}`;

const podSchema = z.object({ containers: z.array(z.object({ image: z.string() })) });
const daemonSetSchema = z.object({ spec: z.object({ template: z.object({ spec: podSchema }) }) });

export function kubeVipObjects(
  address: string,
  port: number,
  version = VERSION,
): KubernetesObject[] {
  const settings = {
    address,
    port: String(port),
    vip_interface: NETWORK_INTERFACE,
    vip_subnet: '32',
    vip_arp: 'true',
    vip_leaderelection: 'true',
    cp_enable: 'true',
    cp_namespace: NAMESPACE,
    svc_enable: 'false',
    KUBERNETES_SERVICE_PORT: String(port),
  };
  const container = {
    name: KUBE_VIP,
    image: `${IMAGE}:${version}`,
    args: ['manager'],
    env: [
      ...Object.entries(settings).map(([name, value]) => ({ name, value })),
      fromField('vip_nodename', 'spec.nodeName'),
      // Uses its own node's API server, which needs neither kube-proxy nor the virtual IP.
      fromField('KUBERNETES_SERVICE_HOST', 'status.hostIP'),
    ],
    securityContext: NETWORK_CAPABILITIES,
  };
  const controlPlanes = {
    matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }],
  };
  const read = ['get', 'list', 'watch'];
  return [
    ...accountWithRules(KUBE_VIP, NAMESPACE, [
      { apiGroups: [''], resources: ['nodes'], verbs: [...read, 'update', 'patch'] },
      {
        apiGroups: ['coordination.k8s.io'],
        resources: ['leases'],
        verbs: [...read, 'update', 'create'],
      },
    ]),
    hostDaemonSet(KUBE_VIP, NAMESPACE, {
      serviceAccountName: KUBE_VIP,
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [controlPlanes] },
        },
      },
      containers: [container],
    }),
  ];
}

async function runningVersion(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const found = daemonSetSchema.safeParse(await findObject(api, DAEMON_SET, signal)).data;
  const image = found?.spec.template.spec.containers[0]?.image;
  return image?.startsWith(`${IMAGE}:`) ? image.slice(IMAGE.length + 1) : undefined;
}

/** Runs the API's virtual IP on the control planes. Without `version`, the running one is kept. */
export function kubeVip(address: string, port: number, version?: string): Addon {
  const summary = `kube-vip, which holds the API address ${address}`;
  return {
    ...manifestAddon(KUBE_VIP, summary, kubeVipObjects(address, port, version)),
    async compare(api, signal) {
      const running = await runningVersion(api, signal);
      return running ? differences(running, version ?? running, 'addons.kubeVip.version') : [];
    },
    async install({ api }, activity) {
      const wait = { what: "the API to report kube-vip's version", hint: 'Apply again to resume.' };
      const running = await retryWhileTransient(wait, activity, () =>
        runningVersion(api, activity.signal),
      );
      await applyObjects(api, kubeVipObjects(address, port, version ?? running), activity);
    },
  };
}

/** The pods remove the virtual IP from their node when they terminate. */
export function removeKubeVip(api: KubernetesApi, activity: Activity): Promise<void> {
  const wait = { what: 'the API to delete kube-vip', hint: 'Apply again to resume.' };
  return retryWhileTransient(wait, activity, () =>
    api.deleteIfPresent(DAEMON_SET, activity.signal),
  );
}
