/**
 * A restore is an apply that treats every node as not yet joined. Existing nodes are reset first,
 * and the first control plane starts from the backup.
 */
import type { RestoreMethod } from '../../distributions/restoreMethod';
import type { MachineRecord, Restoring } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { CheckedBackup } from './backup';
import type { ObservedMachine } from './machines';
import { kubeletVersions, runningVersions } from './versions';

/** What the user asks for. */
export interface RestoreRequest {
  backup: CheckedBackup;
  method: RestoreMethod;
  /** The identity of the cluster in the backup. */
  identity: string;
  /** The defaults that this cluster was created with. */
  features: string[];
  startedAt: Date;
}

export interface Restore extends RestoreRequest {
  /** This run resumes a restore that an earlier run began. */
  isResumed: boolean;
  /** A control plane has already started from the backup. */
  hasData: boolean;
  /** How the machines' records describe this restore. */
  mark: Pick<Restoring, 'backup' | 'digest' | 'identity' | 'startedAt'>;
}

export function unfinishedRestore(machines: ObservedMachine[]): Restoring | undefined {
  return machines.find(({ record }) => record.restoring)?.record.restoring;
}

export function restoreOf(request: RestoreRequest, machines: ObservedMachine[]): Restore {
  const { backup, identity, startedAt } = request;
  const marks = machines.flatMap(({ record }) => record.restoring ?? []);
  const earlier = marks.every(({ digest }) => digest === backup.digest) ? marks[0] : undefined;
  const hasData = machines.some(
    ({ record }) => record.role === 'control-plane' && record.restoring?.stage === 'joined',
  );
  const mark = {
    backup: backup.name,
    digest: backup.digest,
    identity,
    startedAt: earlier?.startedAt ?? startedAt.toISOString(),
  };
  const isResumed = earlier !== undefined;
  return { ...request, isResumed, hasData: isResumed && hasData, mark };
}

function keepsProgress({ isResumed, hasData, method }: Restore): boolean {
  return hasData || (isResumed && !method.erasesControlPlanes);
}

/** Undefined for a machine that this restore has finished with. */
export function markOf(restore: Restore, record: MachineRecord): Restoring | undefined {
  if (keepsProgress(restore) && record.restoring) return record.restoring;
  return restore.hasData ? undefined : { ...restore.mark, stage: 'planned' };
}

/** A node that never joined holds no data. Recreating it is safer than guessing how far it got. */
export function isUnusable(restore: Restore, { record }: ObservedMachine): boolean {
  const isUnjoined = runsKubernetes(record.role) && record.stage === 'created';
  return isUnjoined && markOf(restore, record)?.stage === 'planned';
}

/** Clears the record fields about the cluster's current state, which the backup replaces. */
export function withoutClusterState({ digests }: MachineRecord): Partial<MachineRecord> {
  return {
    addons: undefined,
    unfinished: undefined,
    awaitsUpgrade: undefined,
    backupTimer: undefined,
    digests: { ...digests, fence: undefined },
  };
}

/** The machine as the planner should see it. */
export function asRestored(restore: Restore, machine: ObservedMachine): ObservedMachine {
  const { record } = machine;
  const restoring = markOf(restore, record);
  if (!restoring || machine.isReplaced) return machine;
  const isMember = runsKubernetes(record.role) && record.stage !== 'created';
  if (!isMember || restoring.stage === 'joined')
    return { ...machine, record: { ...record, restoring } };
  // An earlier run of this restore has chosen the control plane that gets the data.
  const founder = keepsProgress(restore) && record.restoring ? record.founder : undefined;
  return {
    ...machine,
    running: machine.running && restoring.stage !== 'planned',
    rejoins: true,
    record: { ...record, ...withoutClusterState(record), stage: 'created', founder, restoring },
  };
}

export function needsReset({ rejoins, record }: ObservedMachine): boolean {
  return rejoins === true && record.restoring?.stage === 'planned';
}

/** Existing nodes keep their release. If there are none, the cluster gets the backup's release. */
export function versionToRestore(
  { backup: { facts } }: Restore,
  machines: ObservedMachine[],
): { version: string; kubernetesVersion?: string } {
  const staying = machines.filter(({ isReplaced }) => !isReplaced);
  return {
    version: runningVersions(staying).at(-1) ?? facts.version,
    kubernetesVersion: kubeletVersions(staying).at(-1) ?? facts.kubernetesVersion,
  };
}
