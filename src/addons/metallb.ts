import { applyObjects } from '../kubernetes/apply';
import type { KubernetesObject } from '../kubernetes/objects';
import { digestOf } from '../support/config';
import { listInWords } from '../support/format';
import { HELM } from '../tools/helm';
import type { Addon } from './addon';
import { installRelease, type Release } from './helm/release';
import { privilegedNamespace } from './parts';

const CHART = { repo: 'https://metallb.github.io/metallb', chart: 'metallb', version: '0.16.1' };
const POOL = 'slipway';

export const METALLB_RELEASE: Release = {
  name: 'metallb',
  namespace: 'metallb-system',
  source: { kind: 'repository', ...CHART },
  values: {
    // Only BGP needs FRR.
    frrk8s: { enabled: false },
    // kubeadm and Talos label control planes so that they do not announce, and there may be no worker.
    speaker: { ignoreExcludeLB: true },
  },
};

export function metallbObjects(addresses: string[]): KubernetesObject[] {
  const apiVersion = 'metallb.io/v1beta1';
  const metadata = { name: POOL, namespace: METALLB_RELEASE.namespace };
  return [
    { apiVersion, kind: 'IPAddressPool', metadata, spec: { addresses } },
    { apiVersion, kind: 'L2Advertisement', metadata, spec: { ipAddressPools: [POOL] } },
  ];
}

export function metallb(addresses: string[]): Addon {
  const { name, namespace } = METALLB_RELEASE;
  const hint = `MetalLB's controller must run before it takes a pool. Check it with \`kubectl get pods -n ${namespace}\`, then apply again.`;
  return {
    name,
    summary: `MetalLB ${CHART.version}, which gives services the addresses ${listInWords(addresses)}`,
    digest: digestOf(addresses),
    phase: 'workload',
    tools: [HELM],
    path: ['addons', 'metallb'],
    async install(target, activity) {
      await applyObjects(target.api, [privilegedNamespace(namespace)], activity);
      await installRelease(target, METALLB_RELEASE, activity);
      await applyObjects(target.api, metallbObjects(addresses), activity, hint);
    },
  };
}
