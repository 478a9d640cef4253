/** Records a running cluster's new addresses before they are used, and gives back those it drops. */
import { isDeepStrictEqual } from 'node:util';
import { KUBE_VIP, removeKubeVip } from '../../addons/kubeVip';
import { floatingAddress } from '../../distributions/endpoint';
import type { MachineRecord } from '../../machines/record';
import { gainsAddress } from '../dayTwo/alterations';
import { inRole, stageOf, type Blueprint, type ExistingMember } from '../plan/members';
import { combine, type Step, type Work } from '../plan/types';
import { alsoAfter, ENDPOINT_STEP, stepId, stepOf } from './stepOf';

const RELEASE_STEP = 'release-api-address';

function controlPlanesOf(blueprint: Blueprint): ExistingMember[] {
  return inRole(blueprint, 'control-plane').flatMap((member) => (member.existing ? member : []));
}

function isGaining(member: ExistingMember): boolean {
  const { apiAddress } = member.record.cluster;
  return stageOf(member) !== 'created' && gainsAddress(member) && apiAddress !== undefined;
}

function claimStep(member: ExistingMember, hasOtherWork: boolean): Step[] {
  const [has, wanted] = [member.existing.record, member.record];
  const record: Partial<MachineRecord> = {};
  // Pools that an older record lacks are added in passing, so that they alone cause no run.
  const mayWait = has.addressPools === undefined && !hasOtherWork;
  if (!isDeepStrictEqual(has.addressPools, wanted.addressPools) && !mayWait)
    record.addressPools = wanted.addressPools;
  if (isGaining(member)) record.pendingApiAddress = wanted.cluster.apiAddress;
  if (Object.keys(record).length === 0) return [];
  return [
    stepOf(member, 'claim', "Record the cluster's addresses", [], (context, activity) =>
      context.edit(member, activity, () => ({ record })),
    ),
  ];
}

/** kube-vip would go on announcing an address that the spec has given up. */
function release(blueprint: Blueprint): Work {
  const records = controlPlanesOf(blueprint).map(({ existing }) => existing.record);
  const mayRun = records.some(({ addons, cluster }) => {
    // A run may have ended between installing it and recording that.
    return addons?.[KUBE_VIP] !== undefined || (cluster.apiAddress && !cluster.balancer);
  });
  if (!mayRun || floatingAddress(blueprint.cluster).length > 0) return { changes: [], steps: [] };
  const step: Step = {
    id: RELEASE_STEP,
    title: 'Remove kube-vip',
    after: blueprint.members.map((member) => stepId('roll', member)),
    run: async (context, activity) =>
      removeKubeVip(await context.api(blueprint, activity), activity),
  };
  const summary = 'kube-vip, so that the API address which never came into use is released';
  return { changes: [{ action: 'delete', target: `addon/${KUBE_VIP}`, summary }], steps: [step] };
}

/** Once the API has answered at its new address, or that was given up, nothing is pending. */
function settlement(member: ExistingMember): Work {
  const pending = member.existing.record.pendingApiAddress;
  if (pending === undefined && !isGaining(member)) return { changes: [], steps: [] };
  const step = stepOf(
    member,
    'settle',
    'Update its record',
    ['claim', 'roll'],
    (context, activity) =>
      context.edit(member, activity, () => ({ record: { pendingApiAddress: undefined } })),
  );
  const isRetry = pending === member.record.cluster.apiAddress && !gainsAddress(member);
  const summary = `Wait until the API answers at ${pending}`;
  return {
    changes: isRetry ? [{ action: 'update', target: member.machine.name, summary }] : [],
    steps: [alsoAfter(step, ENDPOINT_STEP, RELEASE_STEP)],
  };
}

export function withClaims(blueprint: Blueprint, work: Work): Work {
  const controlPlanes = controlPlanesOf(blueprint);
  const claiming = controlPlanes.flatMap((member) => claimStep(member, work.steps.length > 0));
  const released = release(blueprint);
  const targets = released.changes.map(({ target }) => target);
  const claimed = claiming.map(({ id }) => id);
  return combine([
    { changes: [], steps: claiming },
    {
      changes: work.changes.filter(({ target }) => !targets.includes(target)),
      // kube-vip leaves the records only once it is really gone.
      steps: work.steps.map((step) =>
        alsoAfter(step, ...claimed, ...(step.id === `addon:${KUBE_VIP}` ? [RELEASE_STEP] : [])),
      ),
    },
    released,
    ...controlPlanes.map(settlement),
  ]);
}
