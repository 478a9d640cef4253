/** Chooses the machines to replace. */
import { distributionCalled } from '../../distributions/registry';
import { diffMachine } from '../../engine/diff/machine';
import { assignTo, matchMachines, replacementsIn } from '../../engine/model/assignment';
import { isOutdated } from '../../engine/model/changes';
import { isJoinedControlPlane } from '../../engine/model/controlPlane';
import { featuresOf } from '../../engine/model/desiredRecord';
import type { ObservedMachine } from '../../engine/model/machines';
import { checkSelection, isSelected } from '../../engine/model/selection';
import { compare } from '../../engine/model/systems';
import { warning } from '../../engine/problems';
import { roleOfPool } from '../../spec/defaults';
import type { ClusterSpec, Problem, Role } from '../../spec/model';
import { assumedVersion } from '../preview/quickObservation';

const ROLE_ORDER: Role[] = ['control-plane', 'worker', 'balancer', 'database', 'bootstrap'];

export interface Choice {
  /** In the order in which they are replaced. */
  machines: ObservedMachine[];
  /** Their records must be marked, because nothing else tells a resumed run that they are due. */
  needsMarks?: boolean;
  /** An earlier run left a machine partly replaced. That replacement is finished first. */
  isResumed?: boolean;
  /** An earlier run began to remove control-plane nodes, so it already took the backup. */
  isBackedUp?: boolean;
  problems: Problem[];
  notes: string[];
}

/** Control planes first. A replacement keeps the VMID, so a resumed run uses the same order. */
function inOrder(machines: ObservedMachine[]): ObservedMachine[] {
  const rank = ({ record }: ObservedMachine): number => ROLE_ORDER.indexOf(record.role);
  return machines.toSorted((a, b) => rank(a) - rank(b) || a.ref.vmid - b.ref.vmid);
}

function isHalfReplaced(machines: ObservedMachine[]): boolean {
  return replacementsIn(machines).length > 0 || machines.some(({ record }) => record.leaving);
}

function isControlPlaneHalfReplaced(machines: ObservedMachine[]): boolean {
  const leaving = machines.map(({ record }) => record).filter(({ leaving }) => leaving);
  return [...replacementsIn(machines), ...leaving].some(
    ({ pool }) => roleOfPool(pool) === 'control-plane',
  );
}

/** Machines are marked in order, so if the first still has its mark, none has been replaced. */
function choosePool(name: string, pool: ObservedMachine[], all: ObservedMachine[]): Choice {
  const marked = pool.filter(({ record }) => record.awaitsReplacement && !record.leaving);
  const hasBegun = pool.some(({ record }) => record.awaitsReplacement) && marked[0] !== pool[0];
  const isResumed = isHalfReplaced(all);
  // The last machine's mark is deleted with its guest, so the `replacing` entry holds a copy.
  const isUnderWay = replacementsIn(all).some(
    (one) => one.awaitsReplacement && isSelected([name], one),
  );
  if (!hasBegun && !isUnderWay) {
    const machines = pool.filter(({ record }) => !record.leaving);
    return { machines, needsMarks: true, isResumed, problems: [], notes: [] };
  }
  const note = `This run finishes an earlier replacement of the pool ${name}. Machines that were already replaced are kept.`;
  return { machines: marked, isResumed, isBackedUp: true, problems: [], notes: [note] };
}

export function chooseNamed(spec: ClusterSpec, machines: ObservedMachine[], name: string): Choice {
  // A replacement that failed after the deletion is resumed by creating the machine.
  const wanted = machines.length > 0 || spec.join ? assignTo(spec, machines).machines : [];
  const known = [...machines.map(({ record }) => record), ...wanted];
  if (known.some((machine) => machine.name === name))
    return {
      machines: machines.filter(({ record }) => record.name === name),
      problems: [],
      notes: [],
    };
  const problems = checkSelection(spec.name, [name], known);
  if (problems.length > 0) return { machines: [], problems, notes: [] };
  const kept = new Set(wanted.map(({ existingName }) => existingName));
  const pool = machines.filter(({ record }) => isSelected([name], record) && kept.has(record.name));
  return choosePool(name, inOrder(pool), machines);
}

function whyIrreplaceable(
  { record }: ObservedMachine,
  machines: ObservedMachine[],
): string | undefined {
  if (record.adopted) return 'Slipway did not create that container';
  if (record.role === 'database') return "it holds the cluster's data";
  if (record.role !== 'control-plane') return undefined;
  const refusal = distributionCalled(record.cluster.distribution).lifecycle?.unsupportedChanges
    ?.controlPlanes;
  if (refusal) return 'its distribution does not support adding a control-plane node';
  return machines.filter(isJoinedControlPlane).length > 1
    ? undefined
    : 'it is the only control-plane node';
}

/** Chooses the machines that lack a setting which only a newly created machine can get. */
export function chooseOutdated(spec: ClusterSpec, machines: ObservedMachine[]): Choice {
  const distribution = distributionCalled(spec.distribution);
  const cluster = {
    spec,
    version: assumedVersion(spec, machines),
    features: featuresOf(spec, distribution, machines),
  };
  const outdated = matchMachines(assignTo(spec, machines).machines, machines).flatMap(
    ({ machine, existing }) => {
      if (!existing) return [];
      const changes = diffMachine(
        spec,
        compare(cluster, distribution, machine, existing),
        distribution.lifecycle,
        true,
      );
      return isOutdated({ changes }) ? existing : [];
    },
  );
  const problems = outdated.flatMap((machine) => {
    const reason = whyIrreplaceable(machine, machines);
    return reason
      ? warning(
          ['name'],
          `${machine.record.name} is outdated, but will not be replaced because ${reason}.`,
        )
      : [];
  });
  const replaceable = outdated.filter((machine) => !whyIrreplaceable(machine, machines));
  return {
    machines: inOrder(replaceable),
    isResumed: isHalfReplaced(machines),
    isBackedUp: isControlPlaneHalfReplaced(machines),
    problems,
    notes: outdated.length > 0 ? [] : ['No machine is outdated.'],
  };
}
