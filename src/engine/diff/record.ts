/** Keeps records true where the machine itself needs no change. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import { digestOf } from '../../support/config';
import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { Change, Step } from '../model/plan';
import { describeConnection, hasOtherConnection } from '../checks/sameCluster';
import { stepOf } from '../steps/stepOf';

function corrections(has: MachineRecord, desired: MatchedMachine): Partial<MachineRecord> {
  const wanted = desired.record;
  const found: Partial<MachineRecord> = {};
  if (hasOtherConnection(wanted.spec?.connection, has))
    found.spec = { ...has.spec, ...wanted.spec };
  // The spec has followed a migration. Later migrations must not separate the machine from its entry.
  const hasFollowed = wanted.requestedHost === desired.existing.ref.host;
  if (has.requestedHost && hasFollowed && has.requestedHost !== wanted.requestedHost)
    found.requestedHost = wanted.requestedHost;
  // A name goes from the list only once that control plane is out of the cluster.
  const peers = [...new Set([...(has.peers ?? []), ...(wanted.peers ?? [])])].sort();
  if (wanted.peers && !isDeepStrictEqual(peers, has.peers)) found.peers = peers;
  const { version, apiAddress, balancer } = runsKubernetes(has.role) ? has.cluster : wanted.cluster;
  const { apiHostname } = has.role === 'control-plane' ? has.cluster : wanted.cluster;
  const cluster = { ...has.cluster, version, apiAddress, apiHostname, balancer };
  if (digestOf(cluster) !== digestOf(has.cluster)) found.cluster = cluster;
  return found;
}

/** The plan lists only this correction, since it decides which spec may destroy the cluster. */
export function describeBookkeeping({ existing, record: wanted }: MatchedMachine): Change[] {
  const { record } = existing;
  if (!hasOtherConnection(wanted.spec?.connection, record)) return [];
  const [was, is] = [record, wanted].map(({ spec }) => describeConnection(spec?.connection));
  const summary = `Record that its spec has ${is}. It was built with ${was}`;
  return [{ action: 'update', target: record.name, summary, effect: 'live' }];
}

export function bookkeepingSteps(desired: MatchedMachine): Step[] {
  const isTrue = (record: MachineRecord): boolean =>
    Object.keys(corrections(record, desired)).length === 0;
  if (isTrue(desired.existing.record)) return [];
  return [
    stepOf(desired, 'update-record', 'Update its record', {}, (context, activity) =>
      context.edit(desired, activity, ({ record }) =>
        isTrue(record) ? {} : { record: corrections(record, desired) },
      ),
    ),
  ];
}

/** The first release did not record the connection. It is added by a run that changes something anyway. */
export function backfillSteps({ joinTarget, desiredMachines }: ClusterScope): Step[] {
  if (!joinTarget?.existing || desiredMachines.some(({ existing }) => existing?.record.spec))
    return [];
  const { spec } = joinTarget.record;
  return [
    stepOf(joinTarget, 'record-connection', 'Record its connection', {}, (context, activity) =>
      context.edit(joinTarget, activity, () => ({ record: { spec } })),
    ),
  ];
}
