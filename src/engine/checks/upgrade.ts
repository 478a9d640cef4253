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

/** A node that is offline must still be able to follow when it is back. */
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
      `${node.name} is on an offline host with ${release}, and could not be taken from there to ${version}. Bring that host back or give it up first.`,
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
        'the system and Kubernetes cannot be upgraded at once. Put one version back, and apply twice.';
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
    const message = `${name} was made for ${cluster.version} and has not joined yet. Put that back and apply first, replace the machine, or destroy the cluster.`;
    problems.push(impossible(['version'], message));
  }
  return problems;
}
