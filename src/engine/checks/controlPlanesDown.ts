/** While some control planes are down, the others must keep quorum through every restart. */
import type { Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import {
  downControlPlanes,
  isJoinedControlPlane,
  isQuorum,
  lostControlPlanes,
} from '../model/controlPlane';
import {
  inRole,
  matchedIn,
  stageOf,
  type ClusterScope,
  type MatchedMachine,
} from '../model/machines';
import { error } from '../problems';

export function checkRestartsKeepQuorum(
  scope: ClusterScope,
  restarted: MatchedMachine[],
): Problem[] {
  // New control planes join before any restart, but a limited run may not add them.
  const joining = inRole(scope, 'control-plane').filter((one) => stageOf(one) === 'created');
  const lost = scope.isLimited ? lostControlPlanes(scope).slice(joining.length) : [];
  const down = [...downControlPlanes(scope), ...lost];
  const controlPlane = restarted.find(({ existing }) => isJoinedControlPlane(existing));
  if (down.length === 0 || !controlPlane) return [];
  const joined = matchedIn(scope).filter(({ existing }) => isJoinedControlPlane(existing));
  const others = scope.untouched.filter(({ role, isDown }) => role === 'control-plane' && !isDown);
  const working = joined.length + others.length;
  if (isQuorum(scope, working - 1, working + down.length)) return [];
  const message = `${controlPlane.machine.name} cannot be taken out of service while ${listInWords(down)} ${down.length > 1 ? 'are' : 'is'} down, because the control plane would lose quorum. Bring every control-plane node back first, or limit the command to workers with --only.`;
  return [error(['controlPlane'], message)];
}
