import type { KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import type { KubernetesObject } from '../kubernetes/objects';
import { retryWhileTransient } from '../kubernetes/waits';
import type { ReleaseSettings } from '../spec/addons';
import { listInWords } from '../support/format';
import type { Addon } from './addon';
import type { Release } from './helm/release';
import { builtInDigest, helmAddon, installWanted } from './helmAddon';
import { findLive, readInventories } from './inventory';
import { managerOf } from './managers';
import { privilegedNamespace } from './parts';
import { NO_SETTINGS } from './values';

export const CHART = {
  repo: 'https://metallb.github.io/metallb',
  chart: 'metallb',
  version: '0.16.1',
};
const POOL = 'slipway';

export const METALLB_RELEASE: Release = {
  name: 'metallb',
  namespace: 'metallb-system',
  source: { kind: 'repository', ...CHART },
  values: {
    // Only BGP needs FRR.
    frrk8s: { enabled: false },
    // kubeadm and Talos label control planes to exclude them, and the cluster may have no workers.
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

/** The records no longer reserve the pool's addresses. A pool that the user took over is kept. */
async function removePool(api: KubernetesApi, signal: AbortSignal | undefined): Promise<void> {
  const inventories = [...(await readInventories(api, signal))];
  const others = inventories.filter(([addon]) => addon !== METALLB_RELEASE.name);
  const listed = others.flatMap(([, { items }]) => items.map(({ uid }) => uid));
  for (const object of metallbObjects([]).toReversed()) {
    const live = await findLive(api, object, signal);
    if (!live || managerOf(live) || listed.includes(live.metadata.uid)) continue;
    await api.deleteIfPresent(await api.pathOf(object, signal), signal);
  }
}

export function metallb(addresses: string[], settings: ReleaseSettings = NO_SETTINGS): Addon {
  const { name, namespace } = METALLB_RELEASE;
  const release = { ...METALLB_RELEASE, settings, path: ['addons', name], isBuiltIn: true };
  const objects = addresses.length > 0 ? metallbObjects(addresses) : [];
  const role =
    addresses.length > 0
      ? `which gives services the addresses ${listInWords(addresses)}`
      : `without the pool "${POOL}", so services get addresses only from your own pools`;
  const describe = (version = CHART.version): string => `MetalLB ${version}, ${role}`;
  const hint = `MetalLB's controller must be running before it can accept a pool. Check it with \`kubectl get pods -n ${namespace}\`, then apply again.`;
  return {
    ...helmAddon(release),
    name,
    summary: describe(settings.version),
    describe,
    digest: builtInDigest(addresses, release),
    objects: () => Promise.resolve(objects),
    async install(target, activity) {
      const { api } = target;
      await applyObjects(api, [privilegedNamespace(namespace)], activity);
      await installWanted(target, release, activity);
      await applyObjects(api, objects, activity, hint);
      if (objects.length > 0) return;
      const wait = { what: `the API to delete the pool ${POOL}`, hint };
      await retryWhileTransient(wait, activity, () => removePool(api, activity.signal));
    },
  };
}
