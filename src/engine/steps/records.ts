/** Updates records when the machine itself needs no change. */
import { digestOf } from '../../support/config';
import { recordCorrections } from '../diff/record';
import { hasChange } from '../model/changes';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { stepOf } from './stepOf';

export function updateRecordStep(desired: MatchedMachine): Step {
  return stepOf(desired, 'update-record', 'Update the record', {}, (context, activity) =>
    context.edit(desired, activity, ({ record }) => {
      const corrections = recordCorrections(record, desired);
      if (hasChange(desired, 'protect')) corrections.protect = desired.record.protect;
      return Object.keys(corrections).length > 0 ? { record: corrections } : {};
    }),
  );
}

/** The first release did not record the connection. A run that has other changes adds it. */
export function recordConnectionSteps({ joinTarget, desiredMachines }: ClusterScope): Step[] {
  if (!joinTarget?.existing || desiredMachines.some(({ existing }) => existing?.record.spec))
    return [];
  const { spec } = joinTarget.record;
  return [
    stepOf(joinTarget, 'record-connection', 'Record the connection', {}, (context, activity) =>
      context.edit(joinTarget, activity, () => ({ record: { spec } })),
    ),
  ];
}

/**
 * Also added only alongside other changes, such as adding or removing a load balancer. A run that
 * skips machines does not know every service.
 */
export function recordServicesSteps(scope: ClusterScope): Step[] {
  if (scope.isLimited || scope.untouched.length > 0) return [];
  return matchedIn(scope)
    .filter(
      ({ existing, record }) =>
        digestOf(existing.record.services ?? []) !== digestOf(record.services ?? []),
    )
    .map((desired) =>
      stepOf(
        desired,
        'record-services',
        'Record the load balancers and the database',
        {},
        (context, activity) =>
          context.edit(desired, activity, () => ({
            record: { services: desired.record.services },
          })),
      ),
    );
}
