/** The operating system of each machine. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { debianSystem } from '../../machines/debian';
import type { GuestSystem, Image } from '../../machines/system';
import { serviceFor } from '../../services/registry';
import type { Machine } from '../../spec/model';
import { wantedRecord } from './desiredRecord';
import type { ComparedMachine, ObservedMachine } from './machines';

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

/** A machine that is created from a template or from `image.file` needs no image. */
export function imagesOf(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: Machine[],
): Image[] {
  return machines.flatMap((machine) => {
    const { image } = systemOf(cluster, distribution, machine);
    return 'fetch' in image ? image : [];
  });
}

/** An existing machine, with the record that the spec asks for. */
export function compare(
  cluster: PlannedCluster,
  distribution: Distribution,
  machine: Machine,
  existing: ObservedMachine,
): ComparedMachine {
  const place = { vmid: existing.ref.vmid, storage: existing.record.settings.storage };
  const record = wantedRecord(cluster, distribution, machine, place);
  return { machine, existing, record, system: systemOf(cluster, distribution, machine) };
}
