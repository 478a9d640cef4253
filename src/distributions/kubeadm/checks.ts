import { prerelease } from 'semver';
import type { CheckContext } from '../../spec/checks/context';
import {
  checkReserved,
  MACHINE_NAME,
  TOKEN,
  use,
  type Reserved,
} from '../../spec/checks/rawConfigs';
import type { ClusterSpec, Problem } from '../../spec/model';
import { error } from '../../spec/problems';
import { minorOf } from '../../spec/versions';

const RESERVED: Reserved = {
  'clusterConfiguration.kubernetesVersion': use('version'),
  'clusterConfiguration.controlPlaneEndpoint': use('api.address and api.hostname'),
  'clusterConfiguration.networking.podSubnet': use('network.podCidr'),
  'clusterConfiguration.networking.serviceSubnet': use('network.serviceCidr'),
  'initConfiguration.nodeRegistration.name': MACHINE_NAME,
  'joinConfiguration.nodeRegistration.name': MACHINE_NAME,
  'joinConfiguration.discovery': TOKEN,
};

export function checkReservedKeys({ spec }: CheckContext): Iterable<Problem> {
  return checkReserved(spec.kubeadm, ['kubeadm'], RESERVED);
}

function refusePrerelease({ version }: ClusterSpec): Problem[] {
  if (!version || !prerelease(version)) return [];
  const message = `${version} is a prerelease, but Slipway installs kubeadm from the apt repository of stable releases. Use a stable release, such as ${minorOf(version)} once it is published.`;
  return [{ severity: 'error', code: 'spec', path: ['version'], message }];
}

function checkUnusedPatches({ kubeadm, join, network }: ClusterSpec): Problem[] {
  const written = Object.entries(kubeadm).filter(
    ([, patch]) => Object.keys(patch as object).length > 0,
  );
  return written.flatMap(([key]) => {
    const isForInit = join && key !== 'joinConfiguration';
    if (!isForInit && (network.kubeProxy || key !== 'kubeProxyConfiguration')) return [];
    const cause = isForInit
      ? '`join`, because the existing cluster provides these settings'
      : '`kubeProxy: false`';
    return error(['kubeadm', key], `\`kubeadm.${key}\` has no effect with ${cause}. Remove it.`);
  });
}

export function checkKubeadm(spec: ClusterSpec): Problem[] {
  return [...refusePrerelease(spec), ...checkUnusedPatches(spec)];
}
