/** The release that a cluster runs, the release that it should run, and the allowed upgrades. */
import { compareBuild, major, minor } from 'semver';
import { descriptorOf } from '../../distributions/descriptors';
import type { Distribution } from '../../distributions/distribution';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { minorOf } from '../../spec/versions';
import { impossible } from '../problems';

type Recorded = readonly { record: MachineRecord; isReplaced?: boolean }[];

function oldestFirst(versions: string[]): string[] {
  return [...new Set(versions)].sort(compareBuild);
}

/** The machines that define the cluster's version: the joined nodes, or all if none has joined. */
export function joinedNodes<M extends Recorded[number]>(machines: readonly M[]): readonly M[] {
  const joined = machines.filter(
    ({ record }) => runsKubernetes(record.role) && record.stage !== 'created',
  );
  return joined.length > 0 ? joined : machines;
}

/** There is more than one version while an upgrade is in progress. */
export function runningVersions(machines: Recorded): string[] {
  const nodes = joinedNodes(machines).filter(
    ({ record, isReplaced }) =>
      runsKubernetes(record.role) && !(isReplaced && record.stage === 'created'),
  );
  const begun = nodes.flatMap(({ record, isReplaced }) =>
    isReplaced ? [] : (record.upgradingTo ?? []),
  );
  return oldestFirst([...nodes.map(({ record }) => record.cluster.version), ...begun]);
}

export function kubeletVersions(machines: Recorded): string[] {
  return oldestFirst(machines.flatMap(({ record }) => record.kubeletVersion ?? []));
}

/** A spec with no version, or with the running minor version, keeps the cluster on its release. */
function keptOr(wanted: string | undefined, running: string[]): string | undefined {
  const newest = running.at(-1);
  return newest && (wanted === undefined || wanted === minorOf(newest)) ? newest : wanted;
}

/** A release, or a minor that stands for its newest release. */
export function versionOf(spec: ClusterSpec, machines: Recorded): string {
  return (
    keptOr(spec.version, runningVersions(machines)) ??
    descriptorOf(spec.distribution).versions.default
  );
}

/** Like `versionOf` for Kubernetes, if it has its own version and a node has reported it. */
export function kubernetesVersionOf(
  spec: ClusterSpec,
  { lifecycle }: Distribution,
  machines: Recorded,
): string | undefined {
  const running = kubeletVersions(machines);
  if (!lifecycle?.upgrades?.kubernetes || running.length === 0) return undefined;
  return keptOr(lifecycle.upgrades.kubernetes.wanted(spec), running);
}

function isWithinOneMinor(from: string, to: string): boolean {
  return major(from) === major(to) && minor(to) - minor(from) <= 1;
}

export function checkUpgradePath(
  path: SpecPath,
  running: string[],
  wanted: string,
  mayFollow = isWithinOneMinor,
): Problem[] {
  const [oldest, newest] = [running[0], running.at(-1)];
  if (!oldest || !newest) return [];
  if (compareBuild(wanted, newest) < 0) {
    const message = `the cluster runs ${newest}, and cannot be downgraded. Revert the version to ${newest}.`;
    return [impossible(path, message)];
  }
  if (mayFollow(oldest, wanted)) return [];
  // Across major versions, only the distribution knows which release comes next.
  const nextMinor = minorOf(oldest).replace(/\d+$/, String(minor(oldest) + 1));
  const next = major(wanted) === major(oldest) ? nextMinor : 'the next release';
  const message = `an upgrade cannot skip a minor version, and the cluster runs ${oldest}. Upgrade to ${next} first.`;
  return [impossible(path, message)];
}
