import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import type { ClusterState } from '../observe/observe';
import { stageOf, type Blueprint } from '../plan/members';
import { impossible } from '../problems';
import { needsUpgrade, type Alterations } from './alterations';
import { isJoinedControlPlane } from './quorum';
import { checkUpgradePath, kubeletVersions, runningVersions } from './versions';

export function checkVersions(
  blueprint: Blueprint,
  { machines }: ClusterState,
  all: Alterations[],
): Problem[] {
  const { spec, version, kubernetesVersion } = blueprint.cluster;
  const { upgrades = {} } = blueprint.distribution.lifecycle ?? {};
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
  const upgraded = all.find(({ disruptions }) => disruptions.includes('upgrade'))?.member.existing;
  const controlPlanes = machines.filter(isJoinedControlPlane).length;
  const refusal =
    upgraded && upgrades.whyUnsupported?.(upgraded.record.cluster.version, controlPlanes);
  if (refusal) problems.push(impossible(['version'], refusal));
  const unjoined = all.find(({ member }) => {
    const isNode = runsKubernetes(member.machine.role);
    return isNode && stageOf(member) === 'created' && needsUpgrade(member);
  });
  if (unjoined) {
    const { name, cluster } = unjoined.member.existing.record;
    const message = `${name} was made for ${cluster.version} and has not joined yet. Put that back and apply first, replace the machine, or destroy the cluster.`;
    problems.push(impossible(['version'], message));
  }
  return problems;
}
