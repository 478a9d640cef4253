import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, MachineEntry, Problem } from '../../spec/model';
import { error } from '../../spec/problems';
import { minorOf } from '../../spec/versions';
import { listInWords } from '../../support/format';
import { balancerKind } from '../apiServer';
import { checkKubernetesVersion, SUPPORTED } from './compatibility';
import { checkPatches } from './patchChecks';

function checkNode({ settings, origins, path }: MachineEntry): Problem[] {
  const problems: Problem[] = [];
  if (settings.image && !('file' in settings.image)) {
    problems.push(
      error(
        origins.image ?? path,
        'Talos images come from the Image Factory. Remove `image` and use `talos.extensions`, or set `image.file` to a Talos nocloud image.',
      ),
    );
  }
  if (settings.extraDisks.some((disk) => disk.mount)) {
    problems.push(
      error(
        origins.extraDisks ?? path,
        'Talos mounts disks through a UserVolumeConfig in `talos.patches`. Remove `mount`.',
      ),
    );
  }
  return problems;
}

export function checkTalos(spec: ClusterSpec): Problem[] {
  const { version, network, api, ssh } = spec;
  const nodes = spec.pools
    .filter((pool) => runsKubernetes(pool.role))
    .flatMap((pool) => pool.entries);
  const problems = [
    ...nodes.flatMap(checkNode),
    ...checkPatches(spec),
    ...checkKubernetesVersion(spec, version, spec.talos.kubernetesVersion),
  ];
  if (version && !SUPPORTED.includes(minorOf(version))) {
    problems.push(
      error(
        ['version'],
        `Slipway cannot generate a machine config for Talos ${minorOf(version)}. Use ${listInWords(SUPPORTED, 'or')}.`,
      ),
    );
  }
  if (network.dhcp && !api.address) {
    problems.push(
      error(
        ['network', 'dhcp'],
        'Talos must know the address of its API before it boots. With DHCP, set `api.address`.',
      ),
    );
  }
  if ((ssh.password || ssh.authorizedKeys.length > 0) && balancerKind(spec) !== 'haproxy') {
    problems.push(error(['ssh'], 'Talos has no SSH access and no user accounts. Remove `ssh`.'));
  }
  return problems;
}
