/** Checks that must pass while a spec has `join`, and before `join` can be removed. */
import { datastoreKind } from '../../services/datastore';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import { digestOf } from '../../support/config';
import { listInWords } from '../../support/format';
import { isJoinedControlPlane, isQuorum } from '../model/controlPlane';
import {
  beginsTakeover,
  describeForeignNode,
  foreignMembers,
  foreignNamesake,
  hasBegunTakeover,
  joinedServer,
  type ForeignNode,
} from '../model/foreign';
import {
  matchedIn,
  stageOf,
  type ClusterScope,
  type MatchedMachine,
  type ObservedMachine,
} from '../model/machines';
import type { Observation } from '../observe/observe';
import { error, impossible, warning } from '../problems';

const PUT_BACK = 'Add `join` again';

export function describeRetiring(nodes: ForeignNode[]): string {
  const forMembers = nodes.some(({ node }) => node === 'absent')
    ? ' If an etcd member has no Node, remove it with `etcdctl member remove`.'
    : '';
  return `Drain each of those nodes, remove it from the cluster, shut it down and delete its Node.${forMembers}`;
}

/** Needs only the records. */
export function checkJoinKey(spec: ClusterSpec, { machines, restore }: Observation): Problem[] {
  if (spec.join && hasBegunTakeover(machines)) {
    const message = 'the takeover has begun. Remove `join` again, and apply to finish it.';
    return [impossible(['join'], message)];
  }
  if (!beginsTakeover(spec, machines)) return [];
  if (restore) {
    const message = `these machines are nodes of the cluster at ${joinedServer(machines)}, which a restore would harm. Take that cluster over first. If the cluster is lost, destroy these machines and restore onto new machines.`;
    return [impossible(['join'], message)];
  }
  const controlPlanes = machines.filter(isJoinedControlPlane);
  if (controlPlanes.length === 0) {
    const message = `these machines joined ${joinedServer(machines)}, and a takeover needs a control plane among them. ${PUT_BACK}, add \`controlPlane\`, and apply first.`;
    return [impossible(['join'], message)];
  }
  if (datastoreKind(spec))
    return [impossible(['datastore'], "the cluster's data cannot be moved. Remove `datastore`.")];
  const stopped = controlPlanes.filter(({ running }) => !running).map(({ record }) => record.name);
  const message = `A takeover needs every control plane. Start ${listInWords(stopped)} first.`;
  return stopped.length > 0 ? [error(['controlPlane'], message)] : [];
}

/** For commands that work on the machines as they are. */
export function checkNotTakingOver(spec: ClusterSpec, machines: ObservedMachine[]): Problem[] {
  const server = joinedServer(machines);
  if (!server || (spec.join && !hasBegunTakeover(machines))) return [];
  const message = `The takeover of the cluster at ${server} has not finished. Apply the spec without \`join\` first.`;
  return [error(['join'], message)];
}

function checkWholeRun({
  isLimited,
  untouched,
  toRemove,
  desiredMachines,
}: ClusterScope): Problem[] {
  const left = untouched.map(({ name }) => name);
  if (isLimited || left.length > 0) {
    const remedy = isLimited ? 'Apply without --only.' : `Bring ${listInWords(left)} back first.`;
    return [error(['join'], `A takeover changes every node in one run. ${remedy}`)];
  }
  const leaving = toRemove.filter(({ record, running }) => running && record.stage !== 'created');
  const unjoined = desiredMachines.filter((one) => one.existing && stageOf(one) === 'created');
  return [
    ...leaving.map(({ record }) =>
      error(
        ['join'],
        `A takeover cannot remove nodes. Keep ${record.name} in the spec until the takeover has finished.`,
      ),
    ),
    ...unjoined
      .filter(({ existing }) => existing?.record.cluster.joins)
      .map(({ machine }) =>
        error(
          machine.entry.path,
          `${machine.name} has not finished joining. Remove it from the spec until the takeover has finished.`,
        ),
      ),
  ];
}

function checkFixedSettings(scope: ClusterScope): Problem[] {
  const { name, lifecycle } = scope.distribution;
  if (lifecycle?.takeover?.comparesFixedSettings) return [];
  return matchedIn(scope).flatMap(({ existing, record: wanted }) => {
    const [was = {}, is = {}] = [existing.record.digests.fixed, wanted.digests.fixed];
    if (!existing.record.cluster.joins || digestOf(was) === digestOf(is)) return [];
    const keys = Object.keys({ ...was, ...is }).filter((key) => was[key] !== is[key]);
    const message = `changing ${listInWords(keys)} would make nodes lose their data or their connection to each other. Revert to the values that the nodes joined with.`;
    return impossible([name], message);
  });
}

function checkBeginning(scope: ClusterScope, { foreign }: Observation): Problem[] {
  const problems = [...checkWholeRun(scope), ...(foreign?.value?.obstacles ?? [])];
  const nodes = foreign?.value?.nodes ?? [];
  if (nodes.length === 0) return problems;
  const message = `\`join\` cannot be removed yet, because the cluster still has ${listInWords(nodes.map(describeForeignNode))}, which Slipway did not create. ${describeRetiring(nodes)} Until then, keep \`join\`.`;
  return [error(['join'], message), ...problems];
}

function checkJoining({ desiredMachines, foreign }: ClusterScope): Problem[] {
  const joining = desiredMachines.filter(
    (one) => runsKubernetes(one.machine.role) && stageOf(one) === 'created',
  );
  const problems = joining.flatMap(({ machine: { name, entry, address } }) => {
    if (!foreignNamesake(foreign?.nodes, { name, address })) return [];
    const message = `The cluster already has a node ${name} that Slipway did not create. Give this machine a different name, or delete that Node.`;
    return error(entry.path, message);
  });
  const { endpoint } = foreign ?? {};
  if (!endpoint || endpoint.answers) return problems;
  const message = `The cluster's API address, ${endpoint.server}, does not respond. No node can join, and kube-proxy receives no updates. Repair that address, or delete the remaining old Nodes and remove \`join\`.`;
  return [...problems, (joining.length > 0 ? error : warning)(['join', 'server'], message)];
}

/** The spec may have changed meanwhile, and only a control plane has the actual settings. */
function checkResuming({ foreign, machines, restore }: Observation): Problem[] {
  if (restore) return [];
  if (foreign) return foreign.value?.obstacles ?? [];
  const names = machines.filter(isJoinedControlPlane).map(({ record }) => record.name);
  const message = `A takeover must read the cluster before it can continue. Start ${listInWords(names)} first.`;
  return [error(['controlPlane'], message)];
}

export function checkTakeover(scope: ClusterScope, observed: Observation): Problem[] {
  const { spec } = scope.cluster;
  const fault = observed.foreign?.fault?.replaceAll('\n', ' ');
  if (spec.join && fault && !observed.kubernetesFault) {
    const message = `This plan has not checked the nodes that were created elsewhere. ${fault}`;
    return [{ ...warning(['join'], message), code: 'not-checked' }];
  }
  if (spec.join) return checkJoining(scope);
  if (!joinedServer(observed.machines)) return [];
  const begins = beginsTakeover(spec, observed.machines);
  const message = `The takeover cannot proceed, because Slipway could not read the cluster. ${fault}`;
  return [
    ...(fault ? [error(['join'], message)] : []),
    ...checkFixedSettings(scope),
    ...(begins ? checkBeginning(scope, observed) : checkResuming(observed)),
  ];
}

/** `leaving`: the control plane is removed from etcd, not just stopped temporarily. */
export function checkForeignQuorum(
  scope: ClusterScope,
  { record }: Pick<MatchedMachine, 'record'>,
  outage: 'leaving' | 'restarting',
): Problem[] {
  // If the etcd members could not be read, the run counts them before it acts.
  if (!scope.cluster.spec.join || !scope.foreign) return [];
  if (record.role !== 'control-plane' || record.stage === 'created') return [];
  const own = [...matchedIn(scope).map(({ existing }) => existing), ...scope.toRemove].filter(
    (one) => isJoinedControlPlane(one) && one.record.name !== record.name,
  );
  const untouched = scope.untouched.filter(({ role }) => role === 'control-plane');
  const working = own.length + untouched.filter(({ isDown }) => !isDown).length;
  const members = own.length + untouched.length + Number(outage === 'restarting');
  const foreign = foreignMembers(scope.foreign.nodes);
  if (foreign.members === 0 || isQuorum(scope, working, members)) return [];
  const message = `Without ${record.name}, etcd would have only ${working + foreign.working} of ${members + foreign.members} members and lose quorum. Add control-plane nodes, or repair those that are down.`;
  return [error(['controlPlane'], message)];
}
