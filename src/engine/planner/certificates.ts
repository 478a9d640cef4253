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
import type { Observation } from '../observe/observe';
import { error, warning } from '../problems';

export const RENEW_COMMAND = 'Renew Certificates or `slipway certs --renew`';
export const RENEW_ELSEWHERE =
  'Slipway has no login to the cluster that they joined, so renew them as its administrator does.';

function whyNotNow(scope: ClusterScope, renewals: Renewal[]): string | undefined {
  if (scope.cluster.spec.join) return RENEW_ELSEWHERE;
  const machines = renewals.map(({ desired }) => desired);
  if (checkRestartsKeepQuorum(scope, machines).length === 0) return undefined;
  return 'They are not renewed while a control plane is down, since the others would lose their quorum.';
}

export function planRenewals(
  scope: ClusterScope,
  { certificates, kubernetesFault }: Observation,
): { renewals: Renewal[]; problems: Problem[] } {
  if (!certificates) return { renewals: [], problems: [] };
  const machines = matchedIn(scope);
  const renewals = renewalsAmong(machines, certificates, 'due');
  // The plan says already that the cluster could not be asked.
  const unread = certificates.unread.filter(({ machine }) => {
    return !kubernetesFault && machines.some(({ record }) => record.name === machine);
  });
  const warnings = certificateWarnings({ ...certificates, unread });
  const problems = warnings.map((message) => warning(['name'], message));
  const found = renewals.map((renewal) => renewal.found);
  const due = describeDue(found);
  if (found.some(hasExpiredOnes) && !scope.cluster.spec.join) {
    const message = `${due} Use ${RENEW_COMMAND}, which needs no working API, and then apply.`;
    return { renewals: [], problems: [...problems, error(['name'], message)] };
  }
  const obstacle = whyNotNow(scope, renewals);
  if (due) problems.push(warning(['name'], `${due} ${obstacle ?? 'Applying renews them.'}`));
  return { renewals: obstacle ? [] : renewals, problems };
}
