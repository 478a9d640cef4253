/** What must hold while a spec has `join`, and before it may lose that. */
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

const PUT_BACK = 'Put `join` back';

export function describeRetiring(nodes: ForeignNode[]): string {
  const forMembers = nodes.some(({ node }) => node === 'absent')
    ? ' Remove a member that has no Node with `etcdctl member remove`.'
    : '';
  return `Drain each, take it out of the cluster, shut it down and delete its Node.${forMembers}`;
}

/** Needs only the records. */
export function checkJoinKey(spec: ClusterSpec, { machines, restore }: Observation): Problem[] {
  if (spec.join && hasBegunTakeover(machines)) {
    const message = 'the takeover has begun. Remove `join` again, and apply to finish it.';
    return [impossible(['join'], message)];
  }
  if (!beginsTakeover(spec, machines)) return [];
  if (restore) {
    const message = `these machines are nodes of the cluster at ${joinedServer(machines)}, which a restore would harm. Take that cluster over first. If it is lost, destroy them, and restore onto new machines.`;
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
  const message = `The takeover of the cluster at ${server} has not ended. Apply the spec without \`join\` first.`;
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
      error(['join'], `A takeover removes no node. Keep ${record.name} until it has ended.`),
    ),
    ...unjoined
      .filter(({ existing }) => existing?.record.cluster.joins)
      .map(({ machine }) =>
        error(
          machine.entry.path,
          `${machine.name} has not finished joining. Take it out of the spec until the takeover has ended.`,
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
    const message = `with another value for ${listInWords(keys)}, nodes would lose their data or each other. Put back what they joined with.`;
    return impossible([name], message);
  });
}

function checkBeginning(scope: ClusterScope, { foreign }: Observation): Problem[] {
  const problems = [...checkWholeRun(scope), ...(foreign?.value?.obstacles ?? [])];
  const nodes = foreign?.value?.nodes ?? [];
  if (nodes.length === 0) return problems;
  const message = `\`join\` cannot go yet, since the cluster has ${listInWords(nodes.map(describeForeignNode))}, which Slipway did not make. ${describeRetiring(nodes)} Until then, keep \`join\`.`;
  return [error(['join'], message), ...problems];
}

function checkJoining({ desiredMachines, foreign }: ClusterScope): Problem[] {
  const joining = desiredMachines.filter(
    (one) => runsKubernetes(one.machine.role) && stageOf(one) === 'created',
  );
  const problems = joining.flatMap(({ machine: { name, entry, address } }) => {
    if (!foreignNamesake(foreign?.nodes, { name, address })) return [];
    const message = `The cluster has a node ${name} that Slipway did not make. Give this machine another name, or delete that Node.`;
    return error(entry.path, message);
  });
  const { endpoint } = foreign ?? {};
  if (!endpoint || endpoint.answers) return problems;
  const message = `The cluster's API address, ${endpoint.server}, does not answer. No node can join, and kube-proxy learns of no change. Repair that address, or delete the remaining old Nodes and remove \`join\`.`;
  return [...problems, (joining.length > 0 ? error : warning)(['join', 'server'], message)];
}

/** The spec may have changed since, and only a control plane tells what the cluster runs with. */
function checkResuming({ foreign, machines, restore }: Observation): Problem[] {
  if (restore) return [];
  if (foreign) return foreign.value?.obstacles ?? [];
  const names = machines.filter(isJoinedControlPlane).map(({ record }) => record.name);
  const message = `A takeover must read the cluster before it goes on. Start ${listInWords(names)} first.`;
  return [error(['controlPlane'], message)];
}

export function checkTakeover(scope: ClusterScope, observed: Observation): Problem[] {
  const { spec } = scope.cluster;
  const fault = observed.foreign?.fault?.replaceAll('\n', ' ');
  if (spec.join && fault && !observed.kubernetesFault) {
    const message = `This plan has not checked the nodes that were made elsewhere. ${fault}`;
    return [{ ...warning(['join'], message), code: 'not-checked' }];
  }
  if (spec.join) return checkJoining(scope);
  if (!joinedServer(observed.machines)) return [];
  const begins = beginsTakeover(spec, observed.machines);
  const message = `A takeover must first read the cluster, and could not. ${fault}`;
  return [
    ...(fault ? [error(['join'], message)] : []),
    ...checkFixedSettings(scope),
    ...(begins ? checkBeginning(scope, observed) : checkResuming(observed)),
  ];
}

/** `leaving`: the control plane is removed from etcd, and not only stopped for a while. */
export function checkForeignQuorum(
  scope: ClusterScope,
  { record }: Pick<MatchedMachine, 'record'>,
  outage: 'leaving' | 'restarting',
): Problem[] {
  // Where the members could not be read, the run counts them before it acts.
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
  const message = `Without ${record.name}, etcd would have ${working + foreign.working} of ${members + foreign.members} members, and so no quorum. Add control planes, or repair those that are down.`;
  return [error(['controlPlane'], message)];
}
