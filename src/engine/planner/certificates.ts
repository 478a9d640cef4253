/** What an apply does about the certificates that are due. */
import type { Problem } from '../../spec/model';
import { checkRestartsKeepQuorum } from '../checks/controlPlanesDown';
import {
  certificateWarnings,
  describeDue,
  hasExpiredOnes,
  renewalsAmong,
  type Renewal,
} from '../diff/certificates';
import { matchedIn, type ClusterScope } from '../model/machines';
import { isSelected } from '../model/selection';
import type { Observation } from '../observe/observe';
import { error, warning } from '../problems';
import { isOfControlPlane } from '../schedule/certificates';

export const RENEW_COMMAND = 'Renew Certificates or `slipway certs --renew`';
export const RENEW_ELSEWHERE =
  'Slipway has no credentials for the cluster that these nodes joined, so renew the certificates the way its administrator does.';

export const QUORUM_AT_RISK =
  'Slipway does not renew control-plane certificates while a control-plane node is down, because the rest would lose quorum.';

/** Omits the control planes if restarting one of them would lose quorum. */
export function keepingQuorum(scope: ClusterScope, renewals: Renewal[]): Renewal[] {
  const machines = renewals.map(({ desired }) => desired);
  if (checkRestartsKeepQuorum(scope, machines).length === 0) return renewals;
  return renewals.filter((renewal) => !isOfControlPlane(renewal));
}

export function planRenewals(
  scope: ClusterScope,
  { certificates, kubernetesFault }: Observation,
  only?: string[],
): { renewals: Renewal[]; problems: Problem[] } {
  if (!certificates) return { renewals: [], problems: [] };
  const machines = matchedIn(scope).filter(({ machine }) => isSelected(only, machine));
  const renewals = renewalsAmong(machines, certificates, 'due');
  // If Kubernetes could not be queried, the plan already warns about that.
  const unread = certificates.unread.filter(({ machine }) => {
    return !kubernetesFault && machines.some(({ record }) => record.name === machine);
  });
  const warnings = certificateWarnings({ ...certificates, unread });
  const problems = warnings.map((message) => warning(['name'], message));
  const found = renewals.map((renewal) => renewal.found);
  const due = describeDue(found);
  if (found.some(hasExpiredOnes) && !scope.cluster.spec.join) {
    const message = `${due} Use ${RENEW_COMMAND}, which does not need a working Kubernetes API, and then apply.`;
    return { renewals: [], problems: [...problems, error(['name'], message)] };
  }
  const { join } = scope.cluster.spec;
  const possible = join ? [] : keepingQuorum(scope, renewals);
  const obstacle = join ? RENEW_ELSEWHERE : QUORUM_AT_RISK;
  const remedy =
    possible.length < renewals.length ? obstacle : 'Applying the spec renews the certificates.';
  if (due) problems.push(warning(['name'], `${due} ${remedy}`));
  return { renewals: possible, problems };
}
