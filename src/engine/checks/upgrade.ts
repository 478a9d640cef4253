import { valid } from 'semver';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import { hasChange } from '../model/changes';
import { isJoinedControlPlane } from '../model/controlPlane';
import { matchedIn, stageOf, type ClusterScope } from '../model/machines';
import { needsUpgrade } from '../model/nodes';
import { checkUpgradePath, kubeletVersions, runningVersions } from '../model/versions';
import type { Observation } from '../observe/observe';
import { impossible } from '../problems';

/** An offline node must still have an upgrade path when it comes back. */
function checkOfflineNodes(
  scope: ClusterScope,
  { nodes = [], unreachable = [] }: Observation,
): Problem[] {
  const { upgrades } = scope.distribution.lifecycle ?? {};
  const { version } = scope.cluster;
  if (!upgrades?.node || !matchedIn(scope).some((desired) => hasChange(desired, 'version')))
    return [];
  return nodes.flatMap((node) => {
    const release = upgrades.releaseOf ? upgrades.releaseOf(node) : node.version;
    if (!unreachable.some(({ name }) => name === node.name) || !release || !valid(release))
      return [];
    if (checkUpgradePath(['version'], [release], version, upgrades.mayFollow).length === 0)
      return [];
    return impossible(
      ['version'],
      `${node.name} runs ${release} on an offline host, and would be unable to go from that version to ${version}. First bring that host back online, or give it up.`,
    );
  });
}

export function checkVersions(scope: ClusterScope, observed: Observation): Problem[] {
  const { machines } = observed;
  const { spec, version, kubernetesVersion } = scope.cluster;
  const { upgrades = {} } = scope.distribution.lifecycle ?? {};
  if (spec.join) return [];
  const joined = machines.filter(({ record }) => record.stage !== 'created');
  const [running, kubelets] = [runningVersions(joined), kubeletVersions(machines)];
  const problems = checkUpgradePath(['version'], running, version, upgrades.mayFollow);
  problems.push(...checkOfflineNodes(scope, observed));
  if (upgrades.kubernetes) {
    const wanted = kubernetesVersion ?? upgrades.kubernetes.wanted(spec);
    problems.push(...upgrades.kubernetes.check(spec, version, wanted));
  }
  if (upgrades.kubernetes && kubernetesVersion) {
    const { path } = upgrades.kubernetes;
    problems.push(...checkUpgradePath(path, kubelets, kubernetesVersion));
    if (running[0] && kubelets[0] !== kubernetesVersion && running[0] !== version) {
      const message =
        'the operating system and Kubernetes cannot be upgraded in the same run. Revert one of the two versions and apply, then change that version and apply again.';
      problems.push(impossible(path, message));
    }
  }
  const upgraded = matchedIn(scope).find((desired) => hasChange(desired, 'version'))?.existing;
  const controlPlanes = machines.filter(isJoinedControlPlane).length;
  const refusal =
    upgraded && upgrades.whyUnsupported?.(upgraded.record.cluster.version, controlPlanes);
  if (refusal) problems.push(impossible(['version'], refusal));
  const unjoined = matchedIn(scope).find((desired) => {
    const isNode = runsKubernetes(desired.machine.role);
    return isNode && stageOf(desired) === 'created' && needsUpgrade(desired);
  });
  if (unjoined) {
    const { name, cluster } = unjoined.existing.record;
    const message = `${name} was created for ${cluster.version} and has not joined yet. Revert to that version and apply first, replace the machine, or destroy the cluster.`;
    problems.push(impossible(['version'], message));
  }
  return problems;
}
