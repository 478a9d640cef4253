/** The order in which a host is drained and restored. One machine is disrupted at a time. */
import type { MatchedMachine } from '../model/machines';
import type { Move } from '../model/hostMaintenance';
import type { Step } from '../model/plan';
import {
  drainAndStopStep,
  holdStep,
  movedStep,
  moveStep,
  releaseStep,
  resumeSteps,
  type MaintenanceScope,
} from '../steps/hostMaintenance';
import { machineKeys } from '../steps/stepOf';
import { inSequence, StepGraph } from './graph';
import { tierOf } from './power';

/** A machine that an earlier run left stopped comes back before another goes down. */
function inMovingOrder(moves: Move[]): Move[] {
  const rank = ({ desired, restartReason }: Move): number => {
    if (desired.record.maintenance?.moving) return 0;
    return restartReason ? 2 : 1;
  };
  return moves.toSorted((a, b) => rank(a) - rank(b));
}

/** Migrations come first, so that evicted pods can be scheduled on the migrated nodes. */
export function drainSteps(
  run: MaintenanceScope,
  { preparations, moves, held }: { preparations: Step[]; moves: Move[]; held: MatchedMachine[] },
): Step[] {
  const running = held
    .filter(({ existing }) => existing.running)
    .sort((a, b) => tierOf(b.existing) - tierOf(a.existing));
  return inSequence([
    ...preparations,
    ...inMovingOrder(moves).flatMap((move) => [moveStep(run, move), movedStep(run, move.desired)]),
    ...held.map((desired) => holdStep(run, desired)),
    ...running.map((desired) => drainAndStopStep(run, desired)),
  ]);
}

export interface Restoration {
  resumed: MatchedMachine[];
  preparations: Step[];
  moves: Move[];
  cleanups: Step[];
  released: { desired: MatchedMachine; isHome: boolean }[];
}

/** Starts stopped machines first, because the cluster may need them for quorum. */
export function restoreSteps(run: MaintenanceScope, restoration: Restoration): Step[] {
  const { resumed, preparations, moves, cleanups, released } = restoration;
  const rest = inSequence([
    ...preparations,
    ...inMovingOrder(moves).map((move) => moveStep(run, move)),
    ...cleanups,
    // Last, since the records tell the next run what is left to do.
    ...released.map(({ desired, isHome }) => releaseStep(run, desired, isHome)),
  ]);
  const graph = new StepGraph([
    ...resumed.flatMap((desired) => resumeSteps(run, desired)),
    ...rest,
  ]);
  for (const desired of resumed) {
    const below = resumed.filter(({ existing }) => tierOf(existing) < tierOf(desired.existing));
    graph.needs(machineKeys('start', [desired]), machineKeys('start', below));
  }
  graph.needs(graph.keysOf('ready'), graph.keysOf('start'));
  graph.needs(
    rest.map(({ key }) => key),
    graph.keysOf('ready'),
  );
  return graph.steps;
}
