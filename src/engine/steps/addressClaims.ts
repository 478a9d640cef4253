/** Records a running cluster's new addresses before they are used, and gives back those it drops. */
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
  // Pools that an older record lacks are added in passing, so that they alone cause no run.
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

/** kube-vip would go on announcing an address that the spec has given up. */
function release(scope: ClusterScope): Work {
  const records = controlPlanesOf(scope).map(({ existing }) => existing.record);
  const mayRun = records.some(({ addons, cluster }) => {
    // A run may have ended between installing it and recording that.
    return addons?.[KUBE_VIP] !== undefined || (cluster.apiAddress && !cluster.balancer);
  });
  if (!mayRun || floatingAddress(scope.cluster).length > 0) return NO_WORK;
  const step: Step = {
    key: { kind: 'release-api-address' },
    title: 'Remove kube-vip',

    run: async (context, activity) => removeKubeVip(await context.api(scope, activity), activity),
  };
  const summary = 'kube-vip, so that the API address which never came into use is released';
  return { changes: [{ action: 'delete', target: `addon/${KUBE_VIP}`, summary }], steps: [step] };
}

/** Once the API has answered at its new address, or that was given up, nothing is pending. */
function confirmation(desired: MatchedMachine): Work {
  const pending = desired.existing.record.pendingApiAddress;
  if (pending === undefined && !isGaining(desired)) return NO_WORK;
  const step = stepOf(
    desired,
    'confirm-api-address',
    'Update its record',
    { after: ['record-addresses', 'update-node'] },
    (context, activity) =>
      context.edit(desired, activity, () => ({ record: { pendingApiAddress: undefined } })),
  );
  const isRetry = pending === desired.record.cluster.apiAddress && !gainsAddress(desired);
  const summary = `Wait until the API answers at ${pending}`;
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
