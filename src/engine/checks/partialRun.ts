/** Limits what a run may do when it skips machines, because of --only or an offline host. */
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { downControlPlanes, isJoinedControlPlane } from '../model/controlPlane';
import { whyNotSelfSufficient } from '../model/givingUp';
import { hasStarted, inRole, matchedIn, stageOf, type ClusterScope } from '../model/machines';
import { describeHeld, isHeld, restoreFirst } from '../model/hostMaintenance';
import { gainsAddress } from '../model/nodes';
import { changesSoftware, controlPlanesBehind, nodeUpdatesIn } from '../model/nodeUpdates';
import type { ClusterState } from '../observe/clusterState';
import { offlineGuests } from '../observe/offlineHosts';
import { error, problemsWith } from '../problems';
import { checkIdentities } from './visibility';

const offline = problemsWith({ code: 'host-offline' });
const unchecked = problemsWith({ code: 'not-checked' });

function hostsOutOfReach({ unverified }: ClusterState): string[] {
  return [...new Set(offlineGuests(unverified).map(({ host }) => host))];
}

function remedyFor(state: ClusterState): string {
  const hosts = hostsOutOfReach(state);
  if (hosts.length === 0) return restoreFirst(state.machines);
  const flags = hosts.map((host) => `--lost-host ${host}`).join(' ');
  return `Bring ${listInWords(hosts)} back online, or give up permanently lost hosts with \`${flags}\`.`;
}

/** A sentence about the machines that a run skips because their host is offline. */
export function describeUnreachable(state: ClusterState): string[] {
  const hosts = hostsOutOfReach(state);
  if (hosts.length === 0) return [];
  const names = (state.unreachable ?? []).map(({ name }) => name);
  const which = names.length > 0 ? listInWords(names) : 'its machines';
  return [
    `${listInWords(hosts)} cannot be reached, so ${which} ${names.length === 1 ? 'is' : 'are'} neither checked nor changed. ${remedyFor(state)}`,
  ];
}

/** A cluster that works without its offline hosts can still be changed. */
export function checkReachable(spec: ClusterSpec, state: ClusterState): Problem[] {
  const { machines, unreachable = [] } = state;
  const unverified = state.unverified.filter(({ cause }) => cause !== 'host-offline');
  const problems = checkIdentities({ ...state, unverified }, spec.proxmox.pool);
  const hosts = hostsOutOfReach(state);
  if (hosts.length === 0) return problems;
  const fault = whyNotSelfSufficient(spec, machines, unreachable);
  const unknown = unreachable
    .filter(({ address }) => !address && !spec.network.dhcp)
    .map(({ name }) => name);
  const addresses =
    unknown.length > 0
      ? ` Slipway cannot determine the address of ${listInWords(unknown)}, so new machines get addresses from the end of the range.`
      : '';
  const volumes =
    Object.keys(spec.volumes).length > 0
      ? ' Edits to `volumes` are postponed while a host is offline.'
      : '';
  if (!fault)
    return [
      ...problems,
      ...describeUnreachable(state).map((text) =>
        offline.warning(['name'], text + addresses + volumes),
      ),
    ];
  return [
    ...checkIdentities(state, spec.proxmox.pool),
    offline.error(
      ['name'],
      `${fault} ${spec.name} cannot be changed without ${listInWords(hosts)}.`,
    ),
  ];
}

/** Describes the part of the run that needs every control plane, if there is one. */
function workOnControlPlane(scope: ClusterScope, upgradesCluster: boolean): string | undefined {
  const joining = inRole(scope, 'control-plane').find((one) => stageOf(one) === 'created');
  if (joining) return `add the control-plane node ${joining.machine.name}`;
  const leaving = scope.toRemove.find(isJoinedControlPlane);
  if (leaving) return `remove the control-plane node ${leaving.record.name}`;
  const updates = nodeUpdatesIn(scope).filter(changesSoftware);
  if (upgradesCluster || updates.some(({ disruptions }) => disruptions.includes('upgrade')))
    return 'upgrade the cluster';
  const reconfigures = updates.some(({ desired }) => desired.machine.role === 'control-plane');
  return reconfigures ? "change the control planes' settings" : undefined;
}

function checkUntouched(
  scope: ClusterScope,
  state: ClusterState,
  upgradesCluster: boolean,
): Problem[] {
  const down = scope.untouched.filter(({ isDown }) => isDown);
  const controlPlanes = downControlPlanes(scope);
  // A cluster-wide upgrade rolls out to every node, and would stall at a node that is down.
  const lacking = upgradesCluster
    ? down.filter(({ role }) => runsKubernetes(role)).map(({ name }) => name)
    : controlPlanes;
  const work = lacking.length > 0 && workOnControlPlane(scope, upgradesCluster);
  if (!work) return [];
  const isOffline = state.unreachable?.some(({ name }) => lacking.includes(name));
  const held = state.machines.filter((one) => isHeld(one) && lacking.includes(one.record.name));
  const otherRemedy =
    held.length > 0 ? restoreFirst(held) : `Add ${listInWords(lacking)} to --only.`;
  const remedy = isOffline
    ? `${remedyFor(state)} You can also limit the run to other machines with --only.`
    : otherRemedy;
  const report = isOffline ? offline.error : error;
  return [
    report(
      ['controlPlane'],
      `This plan would ${work}, which needs ${listInWords(lacking)} to be running. ${remedy}`,
    ),
  ];
}

/** A node must never be ahead of the control planes, which also supply some of its settings. */
function checkControlPlanesFirst(scope: ClusterScope, defersUpgrade: boolean): Problem[] {
  const updated = nodeUpdatesIn(scope)
    .filter(changesSoftware)
    .map(({ desired }) => desired);
  const joining = scope.desiredMachines.filter(
    (one) => stageOf(one) === 'created' && runsKubernetes(one.machine.role),
  );
  const [ahead] = [...updated.filter(({ machine }) => machine.role === 'worker'), ...joining];
  if (!ahead) return [];
  const behind = controlPlanesBehind(scope).map(({ machine }) => machine.name);
  if (behind.length === 0 && !defersUpgrade) return [];
  const remedy = defersUpgrade ? 'Apply without --only.' : `Add ${listInWords(behind)} to --only.`;
  return [
    error(
      ['controlPlane'],
      `${ahead.machine.name} would get a version or settings that the control planes do not have yet. ${remedy}`,
    ),
  ];
}

/** Lowering `count` keeps the lowest-numbered machines, which may be the ones that are down. */
function checkScaleDown({ cluster, toRemove }: ClusterScope, state: ClusterState): Problem[] {
  return toRemove.flatMap(({ record, isReplaced }) => {
    const pool = cluster.spec.pools.find(({ name }) => name === record.pool);
    const counted = pool?.entries.find(({ path }) => path.at(-1) === 'count');
    const down = state.unreachable?.find((machine) => machine.pool === record.pool);
    if (isReplaced || !counted || !down) return [];
    return offline.error(
      counted.path,
      `This plan would remove the working machine ${record.name} while ${down.name} in the same pool is offline. ${remedyFor(state)}`,
    );
  });
}

/** `hasClusterUpgrade`: the spec needs an upgrade that the distribution applies to every node. */
export function checkPartialRun(
  scope: ClusterScope,
  state: ClusterState,
  hasClusterUpgrade: boolean,
): Problem[] {
  const { isLimited = false, untouched, cluster } = scope;
  if (!isLimited && untouched.length === 0) return [];
  const whole = isLimited ? 'Apply without --only.' : remedyFor(state);
  if (!cluster.spec.join && !hasStarted(scope))
    return [
      error(['name'], `${cluster.spec.name} has no running control plane in this run. ${whole}`),
    ];
  if (matchedIn(scope).some((one) => gainsAddress(one) || one.existing.record.pendingApiAddress))
    return [
      error(
        ['api', 'address'],
        `Every node must switch to the new API address in the same run. ${whole}`,
      ),
    ];
  return [
    ...state.machines.filter(isHeld).map((one) => unchecked.warning(['name'], describeHeld(one))),
    ...checkScaleDown(scope, state),
    ...checkUntouched(scope, state, hasClusterUpgrade && !isLimited),
    ...checkControlPlanesFirst(scope, hasClusterUpgrade && isLimited),
  ];
}
