/** Which release a cluster runs, which it is to run, and whether it may go there. */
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

/** The machines that tell what a cluster is. Once it runs, those that never joined do not. */
export function joinedNodes<M extends Recorded[number]>(machines: readonly M[]): readonly M[] {
  const joined = machines.filter(
    ({ record }) => runsKubernetes(record.role) && record.stage !== 'created',
  );
  return joined.length > 0 ? joined : machines;
}

/** More than one while an upgrade is under way. */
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

/** No version, or the minor that it has, keeps a cluster on its release. */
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

/** The same for Kubernetes, where it has a version of its own and a node has told it. */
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
    const message = `the cluster runs ${newest}, and cannot go back to an older release. Put that version back.`;
    return [impossible(path, message)];
  }
  if (mayFollow(oldest, wanted)) return [];
  // Where the major version changes, only the distribution knows which release comes next.
  const nextMinor = minorOf(oldest).replace(/\d+$/, String(minor(oldest) + 1));
  const next = major(wanted) === major(oldest) ? nextMinor : 'the release after it';
  const message = `an upgrade cannot skip a minor version, and the cluster runs ${oldest}. Go to ${next} first.`;
  return [impossible(path, message)];
}
