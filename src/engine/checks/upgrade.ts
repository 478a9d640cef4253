import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import { hasChange } from '../model/changes';
import { isJoinedControlPlane } from '../model/controlPlane';
import { stageOf, matchedIn, type ClusterScope } from '../model/machines';
import { needsUpgrade } from '../model/nodes';
import { checkUpgradePath, kubeletVersions, runningVersions } from '../model/versions';
import type { ClusterState } from '../observe/clusterState';
import { impossible } from '../problems';

export function checkVersions(scope: ClusterScope, { machines }: ClusterState): Problem[] {
  const { spec, version, kubernetesVersion } = scope.cluster;
  const { upgrades = {} } = scope.distribution.lifecycle ?? {};
  if (spec.join) return [];
  const joined = machines.filter(({ record }) => record.stage !== 'created');
  const [running, kubelets] = [runningVersions(joined), kubeletVersions(machines)];
  const problems = checkUpgradePath(['version'], running, version, upgrades.mayFollow);
  if (upgrades.kubernetes) {
    const wanted = kubernetesVersion ?? upgrades.kubernetes.wanted(spec);
    problems.push(...upgrades.kubernetes.check(spec, version, wanted));
  }
  if (upgrades.kubernetes && kubernetesVersion) {
    const { path } = upgrades.kubernetes;
    problems.push(...checkUpgradePath(path, kubelets, kubernetesVersion));
    if (kubelets[0] !== kubernetesVersion && running[0] !== version) {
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
