import { KubernetesError, type KubernetesApi } from '../kubernetes/api';
import type { KubernetesObject } from '../kubernetes/objects';
import { retryWhileTransient } from '../kubernetes/waits';
import { NETWORK_INTERFACE } from '../machines/networkInterface';
import type { Activity } from '../support/activity';
import { manifestAddon, type Addon } from './addon';
import { accountWithRules, fromField, hostDaemonSet, NETWORK_CAPABILITIES } from './parts';

export const KUBE_VIP = 'kube-vip';
const NAMESPACE = 'kube-system';
const IMAGE = 'ghcr.io/kube-vip/kube-vip:v1.2.3';

export function kubeVipObjects(address: string, port: number): KubernetesObject[] {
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
    image: IMAGE,
    args: ['manager'],
    env: [
      ...Object.entries(settings).map(([name, value]) => ({ name, value })),
      fromField('vip_nodename', 'spec.nodeName'),
      // Its own node's API server: that needs neither kube-proxy nor the address that it manages.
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

/** Floats the API's address between the control planes. */
export function kubeVip(address: string, port: number): Addon {
  const summary = `kube-vip, which holds the API address ${address}`;
  return manifestAddon(KUBE_VIP, summary, kubeVipObjects(address, port));
}

/** Its pods take the address off their node as they end. */
export function removeKubeVip(api: KubernetesApi, activity: Activity): Promise<void> {
  const path = `/apis/apps/v1/namespaces/${NAMESPACE}/daemonsets/${KUBE_VIP}`;
  const wait = { what: 'the API to delete kube-vip', hint: 'Apply again to resume.' };
  return retryWhileTransient(wait, activity, () =>
    api.delete(path, activity.signal).catch((error: unknown) => {
      if (!(error instanceof KubernetesError && error.status === 404)) throw error;
    }),
  );
}
