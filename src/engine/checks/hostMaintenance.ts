/** Checks that the cluster keeps working while a host is drained. */
import type { Problem, Role } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { listInWords } from '../../support/format';
import { downControlPlanes, isQuorum } from '../model/controlPlane';
import {
  faultOfNode,
  lacksLogin,
  matchedIn,
  type ClusterScope,
  type MatchedMachine,
  type ObservedMachine,
} from '../model/machines';
import { warning } from '../problems';

/** Assumes that a node works if its reboot is being resumed, or if its Node was not read. */
export function works(
  scope: ClusterScope,
  { existing: { record, node, running } }: MatchedMachine,
): boolean {
  return !running || node === undefined || !faultOfNode(scope, record.name, node ?? undefined);
}

/** What the cluster would lose without `out`. The text completes "would lose ...". */
export function lossWithout(scope: ClusterScope, out: MatchedMachine[]): string | undefined {
  const isLost = (role: Role): boolean => out.some(({ record }) => record.role === role);
  const inScope = (role: Role): MatchedMachine[] =>
    matchedIn(scope).filter(({ record }) => record.role === role);
  const left = (role: Role): MatchedMachine[] =>
    inScope(role).filter((one) => !out.includes(one) && works(scope, one));
  if (isLost('database')) return 'its database';
  if (isLost('balancer') && left('balancer').length === 0) return 'its last load balancer';
  if (!isLost('control-plane') || lacksLogin(scope)) return undefined;
  if (scope.cluster.spec.join && !scope.foreign)
    return 'its quorum, as far as Slipway can determine';

  const others = scope.untouched.filter(({ role }) => role === 'control-plane');
  const members = inScope('control-plane').length + others.length;
  const working = left('control-plane').length;
  if (isQuorum(scope, working, members)) return undefined;
  if (working === 0) return 'its API, with no control plane left';
  const down = [
    ...downControlPlanes(scope),
    ...inScope('control-plane')
      .filter((one) => !works(scope, one))
      .map(({ record }) => record.name),
  ];
  const cause =
    down.length > 0 ? ` while ${listInWords(down)} ${down.length > 1 ? 'are' : 'is'} down` : '';
  return `its quorum, with ${working} of ${members} control planes left${cause}`;
}

export function checkCrowding(
  scope: ClusterScope,
  machines: ObservedMachine[],
  hostOf: (machine: ObservedMachine) => string,
): Problem[] {
  const controlPlanes = machines.filter(({ record }) => record.role === 'control-plane');
  const total = controlPlanes.length;
  if (total < 2 || scope.cluster.spec.join) return [];
  return [...groupBy(controlPlanes, hostOf)].flatMap(([host, here]) => {
    const gains = here.some(({ ref }) => ref.host !== host);
    if (!gains || isQuorum(scope, total - here.length, total)) return [];
    const message = `${here.length} of ${total} control planes will be on ${host}, so the cluster will fail if that host fails before you restore the drained host.`;
    return warning(['controlPlane'], message);
  });
}
