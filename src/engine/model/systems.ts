/** The operating system of each machine. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { debianSystem } from '../../machines/debian';
import type { GuestSystem, Image } from '../../machines/system';
import { serviceFor } from '../../services/registry';
import type { Machine } from '../../spec/model';

export function systemOf(
  cluster: PlannedCluster,
  distribution: Distribution,
  machine: Machine,
): GuestSystem {
  const service = serviceFor(machine.role);
  if (!service) return distribution.system(cluster, machine);
  const servesNames = distribution.networkServices?.servesDns ?? false;
  return debianSystem(cluster.spec, machine, service.preparation(cluster.spec, servesNames));
}

/** A machine that is cloned from a template has none. */
export function imagesOf(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: Machine[],
): Image[] {
  return machines.flatMap((machine) => {
    const { image } = systemOf(cluster, distribution, machine);
    return 'template' in image ? [] : image;
  });
}
