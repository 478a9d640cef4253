/** The dependencies between the steps of an apply, in addition to the order of the phases. */
import { KUBE_VIP } from '../../addons/kubeVip';
import type { Role } from '../../spec/model';
import { stageOf, inRole, leavesEarly } from '../model/machines';
import { gainsAddress } from '../model/nodes';
import type { StepKey } from '../model/stepKey';
import { addonKey } from '../steps/addons';
import { drainKey } from '../steps/configs';
import { creationInputs } from '../steps/files';
import { inRemovalOrder, servedUntilRemoved } from '../steps/removal';
import {
  LOGINS_STEP,
  distributionToolKeys,
  machineKeys,
  INSTALLER_STEP,
  machineKey,
  removalKey,
} from '../steps/stepOf';
import type { ApplyRun } from './phases';

const ENDPOINT: StepKey = { kind: 'endpoint' };

/** Nothing changes before the configs are checked, and no address is used before it is recorded. */
function orderPreconditions({ scope, graph }: ApplyRun): void {
  const check = graph.keysOf('check-configs');
  const checking = check.length > 0 ? [LOGINS_STEP, ...distributionToolKeys(scope), ...check] : [];
  const claims = graph.keysOf('record-addresses');
  graph.needs(graph.keysExcept(checking), check);
  // A restore reads its backup first.
  const reading = scope.restore
    ? [LOGINS_STEP, ...distributionToolKeys(scope), ...graph.keysOf('read-backup')]
    : [];
  graph.needs(graph.keysExcept([...checking, ...reading, ...claims]), claims);
}

/**
 * These steps do not wait for boots, which could deadlock: with DHCP, boots wait for the new
 * machines, and new machines may wait for these steps.
 */
function orderApiUsers({ scope, graph }: ApplyRun): void {
  const joined = scope.desiredMachines.filter((desired) => stageOf(desired) !== 'created');
  const starts = (['update-config', 'start', 'lease'] as const).flatMap((kind) =>
    machineKeys(kind, joined),
  );
  graph.after(
    graph.keysOf(
      'confirm-lost-hosts',
      'fence',
      'remove-lost-nodes',
      'remove-if-unhealthy',
      'remove-node',
      'backup',
      'upgrade',
      'generate-config',
      'rejoin',
      'label-node',
      'restart-dns',
      'update-node',
    ),
    [LOGINS_STEP, ...distributionToolKeys(scope), ...starts],
  );
}

function orderMachines({ scope, graph }: ApplyRun): void {
  graph.needs(graph.keysOf('create'), [LOGINS_STEP, ...graph.keysOf('remove-lost-nodes')]);
  graph.needs(graph.keysOf('addresses'), graph.keysOf('lease'));
  graph.needs(
    graph.keysOf('boot', 'configure-service', 'remove-bootstrap-backend'),
    graph.keysOf('addresses'),
  );
  // A peer is recorded only after it exists. Otherwise it would look lost.
  graph.after(graph.keysOf('update-record'), machineKeys('create', inRole(scope, 'control-plane')));
}

function orderJoins({ scope, graph }: ApplyRun): void {
  const { joinTarget, desiredMachines, cluster } = scope;
  const target = joinTarget ? [joinTarget] : [];
  const others = desiredMachines.filter((desired) => desired !== joinTarget);
  const databases = machineKeys('configure-service', inRole(scope, 'database'));
  const balancers = machineKeys('configure-service', inRole(scope, 'balancer'));
  // Create the control plane first: a ready database without one looks like a lost cluster.
  const showsData = cluster.spec.datastoreUrl
    ? graph.keysOf('configure-service', 'remove-bootstrap-backend')
    : databases;
  graph.after(showsData, machineKeys('create', target));
  graph.after(graph.keysOf('join'), databases);
  graph.after(
    [ENDPOINT],
    [
      ...machineKeys('boot', target),
      ...machineKeys('join', target),
      ...balancers,
      { kind: 'remove-lost-nodes' },
    ],
  );
  graph.after(
    [...machineKeys('join', others), ...graph.keysOf('ready', 'grow-volume')],
    [ENDPOINT],
  );
  // etcd adds one member at a time, and must add no more after a failed join.
  const members = inRole({ desiredMachines: others }, 'control-plane');
  graph.oneAtATime(
    machineKeys(
      'join',
      members.filter((one) => stageOf(one) === 'created'),
    ),
  );
}

/** A node gets its config drive only after the servers that deliver its config are up. */
function orderBootstrap({ scope, graph }: ApplyRun): void {
  const { distribution, desiredMachines, joinTarget } = scope;
  if (!distribution.bootstrapMachine || !joinTarget) return;
  const drives = (role: Role): StepKey[] => machineKeys('attach-config-drive', inRole(scope, role));
  const balancers = machineKeys('configure-service', inRole(scope, 'balancer'));
  graph.after([...drives('bootstrap'), ...drives('control-plane')], [INSTALLER_STEP, ...balancers]);
  graph.after(drives('control-plane'), machineKeys('boot', inRole(scope, 'bootstrap')));
  graph.after(drives('worker'), [ENDPOINT]);

  // The bootstrap needs all of these machines, so waiting for it before they boot is pointless.
  const init = machineKey('join', joinTarget);
  graph.after(
    [init],
    machineKeys(
      'boot',
      desiredMachines.filter(({ machine }) => machine.role !== 'worker'),
    ),
  );
  graph.after(graph.keysOf('remove-bootstrap-backend', 'delete-bootstrap'), [init]);
  graph.needs(graph.keysOf('delete-bootstrap'), graph.keysOf('remove-bootstrap-backend'));
}

function orderUpdates({ scope, graph, updates, leader }: ApplyRun): void {
  const configs = graph.keysOf('generate-config');
  const configured = scope.desiredMachines.filter(({ record }) =>
    configs.some(({ target }) => target === record.name),
  );
  // No node is drained for a config that cannot be generated.
  graph.needs(
    configured.flatMap((desired) => drainKey(scope, desired) ?? []),
    configs,
  );
  for (const { desired } of updates) {
    if (desired !== leader?.desired && stageOf(desired) !== 'ready')
      graph.after([machineKey('update-node', desired)], [machineKey('ready', desired)]);
  }
  // A control plane that joins in this run must not restart while another is still joining.
  const joining = inRole(scope, 'control-plane').filter((one) => stageOf(one) === 'created');
  graph.needs(machineKeys('update-node', joining), machineKeys('ready', joining));
  if (leader && gainsAddress(leader.desired))
    graph.needs([ENDPOINT], [machineKey('update-node', leader.desired)]);

  const release = graph.keysOf('release-api-address');
  graph.needs(release, graph.keysOf('update-node'));
  graph.after(graph.keysOf('confirm-api-address'), [ENDPOINT, ...release]);
  // kube-vip is removed from the records only after it has been uninstalled.
  graph.needs([{ kind: 'forget-addon', target: KUBE_VIP }], release);
}

/** The network's add-ons come before the other nodes join, and the rest once all nodes are ready. */
function orderAddons({ scope: { joinTarget }, graph, addons, leader }: ApplyRun): void {
  const network = addons.filter(({ phase }) => phase === 'network').map(addonKey);
  const others = addons.filter(({ phase }) => phase !== 'network').map(addonKey);
  graph.oneAtATime(network);
  graph.oneAtATime(addons.map(addonKey));
  if (joinTarget)
    graph.after(graph.keysOf('addon'), [
      machineKey('boot', joinTarget),
      machineKey('join', joinTarget),
    ]);
  graph.needs(network, graph.keysOf('remove-lost-nodes'));
  if (leader) graph.needs(network, [machineKey('update-node', leader.desired)]);
  graph.needs([ENDPOINT], network);
  graph.needs(others, graph.keysOf('endpoint', 'ready', 'rejoin', 'upgrade', 'update-node'));
  graph.needs(others, graph.keysOf('allocate-volume', 'csi-account', 'grant-csi-access'));
}

function orderDeletions({ scope, graph }: ApplyRun): void {
  const nodes = inRemovalOrder(scope);
  const served = servedUntilRemoved(scope);
  const backendRemovals = graph.keysOf('remove-backends');
  // After these steps, the remaining machines match the spec.
  const settled = graph.keysOf('ready', 'configure-service', 'rejoin', 'upgrade', 'update-node');
  graph.after(backendRemovals, [
    ...settled,
    ...served.map((one) => removalKey('remove-node', one)),
  ]);

  for (const removed of scope.toRemove) {
    const removal = removalKey('remove-node', removed);
    const recording = removalKey('record-replacement', removed);
    const deletion = removalKey('delete', removed);
    graph.needs([recording, deletion], graph.keysOf('remove-lost-nodes'));
    if (nodes.includes(removed)) graph.needs([recording, deletion], [removal]);
    if (removed.isReplaced) graph.needs([deletion], [recording]);
    if (!leavesEarly(removed)) graph.needs([deletion], settled);
    if (served.includes(removed)) graph.needs([deletion], backendRemovals);

    const successor = scope.desiredMachines.find(
      ({ record }) => record.name === removed.record.name,
    );
    if (!successor?.placement) continue;
    // A machine is removed only after the prerequisites of its replacement are in place.
    graph.after([removal, recording, deletion], creationInputs(successor.placement));
    graph.needs([machineKey('create', successor)], [deletion]);
  }
  graph.needs(graph.keysOf('clean-host'), graph.keysOf('delete'));
}

/** Records the lost hosts and fences their machines before the cluster removes those nodes. */
function orderLostHosts({ scope, graph, returned }: ApplyRun): void {
  const records = graph.keysOf('record-lost-hosts');
  graph.needs(records, graph.keysOf('confirm-lost-hosts'));
  graph.needs(graph.keysOf('fence', 'remove-lost-nodes', 'create'), records);

  const stops = graph.keysOf('stop-returned');
  const deletions = returned.map((guest) => removalKey('delete', guest));
  graph.needs([...deletions, ...graph.keysOf('remove-lost-nodes')], stops);
  graph.after(graph.keysOf('fence'), deletions);
  const joined = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  graph.after(
    graph.keysOf('remove-lost-nodes', 'update-node', 'rejoin', 'upgrade'),
    machineKeys('fence', joined),
  );

  const forgetting = graph.keysOf('forget-lost-hosts');
  graph.needs(forgetting, graph.keysExcept(forgetting));
}

export function orderDependencies(run: ApplyRun): void {
  orderPreconditions(run);
  orderApiUsers(run);
  orderMachines(run);
  orderJoins(run);
  orderBootstrap(run);
  orderUpdates(run);
  orderAddons(run);
  orderDeletions(run);
  orderLostHosts(run);
}
