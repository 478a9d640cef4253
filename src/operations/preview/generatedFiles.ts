/** The files that a machine would get if it were created now. No secret is read or generated. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { distributionCalled } from '../../distributions/registry';
import { systemOf } from '../../engine/model/systems';
import { assignTo, matchMachines, type MachineMatch } from '../../engine/model/assignment';
import { featuresOf } from '../../engine/model/desiredRecord';
import { backendsOf } from '../../engine/model/backends';
import { inRole, type ObservedMachine } from '../../engine/model/machines';
import { MASKED, type PreviewFile } from '../../machines/system';
import { datastoreKind, type Datastore } from '../../services/datastore';
import { postgresUrl } from '../../services/postgres';
import { serviceFor } from '../../services/registry';
import type { ClusterSpec, Machine } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { maskMachine, maskSpec } from './mask';
import { assumedVersion, UNKNOWN_PATCH } from './quickObservation';

/** The cluster's known machines, which keep their names and addresses. */
export type ExistingMachines = ObservedMachine[];

interface Draft {
  cluster: PlannedCluster;
  distribution: Distribution;
  desiredMachines: MachineMatch[];
}

function addressOf({ machine, existing }: MachineMatch): string {
  return existing?.record.address ?? machine.address ?? `<address of ${machine.name}>`;
}

function initNodeOf(draft: Draft): MachineMatch | undefined {
  if (draft.cluster.spec.join) return undefined;
  const controlPlanes = inRole(draft, 'control-plane');
  return (
    controlPlanes.find(({ existing }) => existing?.record.founder) ??
    controlPlanes.find(({ existing }) => existing) ??
    controlPlanes[0]
  );
}

function datastoreOf(draft: Draft): Datastore | undefined {
  if (!datastoreKind(draft.cluster.spec)) return undefined;
  const [database] = inRole(draft, 'database');
  return { url: database ? postgresUrl(addressOf(database), MASKED) : MASKED };
}

function configuration(draft: Draft, desired: MachineMatch): PreviewFile[] {
  const service = serviceFor(desired.machine.role);
  if (service) return service.preview(backendsOf(draft, desired, addressOf));
  const founder = initNodeOf(draft);
  const apiAddress = draft.cluster.spec.api.address ?? addressOf(founder ?? desired);
  const cluster = { ...draft.cluster, apiAddress, datastore: datastoreOf(draft) };
  const machine = { ...desired.machine, address: addressOf(desired) };
  return draft.distribution.preview(cluster, machine, desired === founder);
}

/** The machines that files can be generated for. */
export function machinesOf(spec: ClusterSpec, existing: ExistingMachines): Machine[] {
  return assignTo(spec, existing).machines;
}

function draftOf(spec: ClusterSpec, existing: ExistingMachines): Draft {
  const distribution = distributionCalled(spec.distribution);
  const desiredMachines = matchMachines(assignTo(spec, existing).machines, existing);
  const cluster = {
    spec: maskSpec(spec),
    version: assumedVersion(spec, existing),
    features: featuresOf(spec, distribution, existing),
  };
  return { cluster, distribution, desiredMachines };
}

function filesOf(draft: Draft, desired: MachineMatch): PreviewFile[] {
  const files = [
    ...systemOf(draft.cluster, draft.distribution, maskMachine(desired.machine)).preview(),
    ...configuration(draft, desired),
  ];
  return files.map(({ path, content }) => {
    return { path, content: content.replaceAll(`.${UNKNOWN_PATCH}`, '.<newest>') };
  });
}

export function generatedFiles(
  spec: ClusterSpec,
  existing: ExistingMachines,
  machineName: string,
): PreviewFile[] {
  const draft = draftOf(spec, existing);
  const desired = draft.desiredMachines.find(({ machine }) => machine.name === machineName);
  if (!desired) throw new SlipwayError(`The spec has no machine named ${machineName}.`);
  return filesOf(draft, desired);
}

export function filesOfEveryMachine(
  spec: ClusterSpec,
  existing: ExistingMachines,
): { name: string; files: PreviewFile[] }[] {
  const draft = draftOf(spec, existing);
  return draft.desiredMachines.map((desired) => {
    return { name: desired.machine.name, files: filesOf(draft, desired) };
  });
}
