/** The Kubernetes versions that each Talos supports. `talosctl validate` does not check this. */
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { error } from '../../spec/problems';
import { minorOf } from '../../spec/versions';
import { listInWords } from '../../support/format';
import { patchesByPool, valueAt } from './patches';

/** For each Talos minor version, the oldest and newest supported minor of Kubernetes 1.x. */
const KUBERNETES_MINORS = new Map([
  ['v1.12', { oldest: 30, newest: 35 }],
  ['v1.13', { oldest: 31, newest: 36 }],
  ['v1.14', { oldest: 32, newest: 37 }],
]);

/** The machine config format changed in 1.12, and may change again after these versions. */
export const SUPPORTED = [...KUBERNETES_MINORS.keys()];

/** The images whose tags a machine checks. */
const IMAGE_KEYS = [
  ['machine', 'kubelet', 'image'],
  ['cluster', 'apiServer', 'image'],
  ['cluster', 'controllerManager', 'image'],
  ['cluster', 'scheduler', 'image'],
];

/** Newest first. */
export function kubernetesMinors(talos: string): string[] {
  const range = KUBERNETES_MINORS.get(minorOf(talos));
  if (!range) return [];
  const length = range.newest - range.oldest + 1;
  return Array.from({ length }, (_, back) => `v1.${range.newest - back}`);
}

function takes(talos: string, kubernetes: string): boolean {
  const range = KUBERNETES_MINORS.get(talos);
  const minor = Number(minorOf(kubernetes).split('.')[1]);
  return range !== undefined && range.oldest <= minor && minor <= range.newest;
}

function describeRange(talos: string): string {
  const range = KUBERNETES_MINORS.get(talos);
  return `Talos ${talos} supports Kubernetes v1.${range?.oldest} to v1.${range?.newest}`;
}

function check(path: SpecPath, release: string | undefined, kubernetes: string): Problem[] {
  const candidates = SUPPORTED.filter((talos) => !release || talos === minorOf(release));
  if (candidates.length === 0 || candidates.some((talos) => takes(talos, kubernetes))) return [];
  const ranges = listInWords(candidates.map(describeRange));
  const remedy =
    path[0] === 'version'
      ? 'Upgrade Kubernetes first, with `talos.kubernetesVersion`.'
      : 'Choose a version in that range.';
  return [error(path, `${ranges}, not ${minorOf(kubernetes)}. ${remedy}`)];
}

function patchedVersions(spec: ClusterSpec): { path: SpecPath; version: string }[] {
  return patchesByPool(spec).flatMap((patches) =>
    IMAGE_KEYS.flatMap((keys) => {
      const last = patches.findLast(({ patch }) => typeof valueAt(patch, keys) === 'string');
      const version = last && /:(v1\.\d+)\.\d/.exec(String(valueAt(last.patch, keys)))?.[1];
      return version ? { path: [...last.path, ...keys], version } : [];
    }),
  );
}

/** Without `release`, the cluster may run any Talos, so refuse only what no release supports. */
export function checkKubernetesVersion(
  spec: ClusterSpec,
  release: string | undefined,
  version: string | undefined,
): Problem[] {
  // If the spec sets no Kubernetes version, `version` is the one that the cluster runs.
  const path = spec.talos.kubernetesVersion ? ['talos', 'kubernetesVersion'] : ['version'];
  return [...(version ? [{ path, version }] : []), ...patchedVersions(spec)].flatMap((use) =>
    check(use.path, release, use.version),
  );
}
