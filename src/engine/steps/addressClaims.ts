/** Records a running cluster's new addresses before use, and releases those that it drops. */
import { isDeepStrictEqual } from 'node:util';
import { KUBE_VIP, removeKubeVip } from '../../addons/kubeVip';
import { floatingAddress } from '../../distributions/endpoint';
import type { MachineRecord } from '../../machines/record';
import {
  inRole,
  matchedIn,
  stageOf,
  type ClusterScope,
  type MatchedMachine,
} from '../model/machines';
import { gainsAddress } from '../model/nodes';
import { combine, NO_WORK, type Step, type Work } from '../model/plan';
import { stepOf } from './stepOf';

function controlPlanesOf(scope: ClusterScope): MatchedMachine[] {
  return matchedIn({ desiredMachines: inRole(scope, 'control-plane') });
}

function isGaining(desired: MatchedMachine): boolean {
  const { apiAddress } = desired.record.cluster;
  return stageOf(desired) !== 'created' && gainsAddress(desired) && apiAddress !== undefined;
}

function claimStep(desired: MatchedMachine, hasOtherWork: boolean): Step[] {
  const [has, wanted] = [desired.existing.record, desired.record];
  const record: Partial<MachineRecord> = {};
  // An older record lacks the pools. Adding them waits for other work, so it never causes a run.
  const mayWait = has.addressPools === undefined && !hasOtherWork;
  if (!isDeepStrictEqual(has.addressPools, wanted.addressPools) && !mayWait)
    record.addressPools = wanted.addressPools;
  if (isGaining(desired)) record.pendingApiAddress = wanted.cluster.apiAddress;
  if (Object.keys(record).length === 0) return [];
  return [
    stepOf(desired, 'record-addresses', "Record the cluster's addresses", {}, (context, activity) =>
      context.edit(desired, activity, () => ({ record })),
    ),
  ];
}

/** kube-vip would otherwise keep announcing an address that was removed from the spec. */
function release(scope: ClusterScope): Work {
  const records = controlPlanesOf(scope).map(({ existing }) => existing.record);
  const mayRun = records.some(({ addons, cluster }) => {
    // A run may have ended after it installed kube-vip but before it recorded the add-on.
    return addons?.[KUBE_VIP] !== undefined || (cluster.apiAddress && !cluster.balancer);
  });
  if (!mayRun || floatingAddress(scope.cluster).length > 0) return NO_WORK;
  const step: Step = {
    key: { kind: 'release-api-address' },
    title: 'Remove kube-vip',

    run: async (context, activity) => removeKubeVip(await context.api(scope, activity), activity),
  };
  const summary = 'kube-vip, to release an API address that the cluster never used';
  return { changes: [{ action: 'delete', target: `addon/${KUBE_VIP}`, summary }], steps: [step] };
}

/** Clears the pending address once the API responds there, or once the spec no longer has it. */
function confirmation(desired: MatchedMachine): Work {
  const pending = desired.existing.record.pendingApiAddress;
  if (pending === undefined && !isGaining(desired)) return NO_WORK;
  const step = stepOf(
    desired,
    'confirm-api-address',
    'Update the record',
    { after: ['record-addresses', 'update-node'] },
    (context, activity) =>
      context.edit(desired, activity, () => ({ record: { pendingApiAddress: undefined } })),
  );
  const isRetry = pending === desired.record.cluster.apiAddress && !gainsAddress(desired);
  const summary = `Wait until the API responds at ${pending}`;
  return {
    changes: isRetry ? [{ action: 'update', target: desired.machine.name, summary }] : [],
    steps: [step],
  };
}

export function withClaims(scope: ClusterScope, work: Work): Work {
  const controlPlanes = controlPlanesOf(scope);
  const claiming = controlPlanes.flatMap((desired) => claimStep(desired, work.steps.length > 0));
  const released = release(scope);
  const targets = released.changes.map(({ target }) => target);

  return combine([
    { changes: [], steps: claiming },
    {
      changes: work.changes.filter(({ target }) => !targets.includes(target)),
      steps: work.steps,
    },
    released,
    ...controlPlanes.map(confirmation),
  ]);
}
