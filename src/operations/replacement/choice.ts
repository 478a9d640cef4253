/** Which machines a replacement is for. */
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
  /** Only the spec tells that they were meant, so their records must until their turn has come. */
  needsMarks?: boolean;
  /** An earlier run left a machine half replaced, which is finished before the next goes. */
  isResumed?: boolean;
  /** An earlier run began to remove its control planes, and so took the backup. */
  isBackedUp?: boolean;
  problems: Problem[];
  notes: string[];
}

/** Control planes first. A successor keeps the VMID, so the order is the same when a run resumes. */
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

/** The marks are set in order, so while the first machine has one, none has been replaced. */
function choosePool(name: string, pool: ObservedMachine[], all: ObservedMachine[]): Choice {
  const marked = pool.filter(({ record }) => record.awaitsReplacement && !record.leaving);
  const hasBegun = pool.some(({ record }) => record.awaitsReplacement) && marked[0] !== pool[0];
  const isResumed = isHalfReplaced(all);
  // The last machine's mark goes with its guest, so the record of its replacement has one too.
  const isUnderWay = replacementsIn(all).some(
    (one) => one.awaitsReplacement && isSelected([name], one),
  );
  if (!hasBegun && !isUnderWay) {
    const machines = pool.filter(({ record }) => !record.leaving);
    return { machines, needsMarks: true, isResumed, problems: [], notes: [] };
  }
  const note = `This finishes an earlier replacement of the pool ${name}. The machines that it has replaced stay.`;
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
  if (record.adopted) return 'Slipway did not make that container';
  if (record.role === 'database') return "it holds the cluster's data";
  if (record.role !== 'control-plane') return undefined;
  const refusal = distributionCalled(record.cluster.distribution).lifecycle?.unsupportedChanges
    ?.controlPlanes;
  if (refusal) return 'its distribution cannot take a new control plane';
  return machines.filter(isJoinedControlPlane).length > 1
    ? undefined
    : 'it is the only control plane';
}

/** Those that lack a setting of the spec which only a new machine can get. */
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
          `${machine.record.name} is outdated, and is not replaced since ${reason}.`,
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
