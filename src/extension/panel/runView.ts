import type { PlannedMachine } from '../../engine/model/plan';
import type { StepKind } from '../../engine/model/stepKey';
import { replacedIn } from '../../operations/planText';
import { groupBy } from '../../support/collections';
import type { ClusterRun, StepProgress } from '../runs/clusterRun';
import { failureText } from './failureText';
import type { FailureView, GuestView, LaneView, RunView, StepView } from './protocol';

/** No machine can have this name. */
const CLUSTER_LANE = 'Whole cluster';

function stepView({ id, title, state, status, startMs, endMs }: StepProgress): StepView {
  return { id, title, state, status, startMs, endMs };
}

/** A machine has a console from when it starts until it is stopped or deleted. */
function guestOf(machine: PlannedMachine, steps: StepProgress[]): GuestView | undefined {
  const stateOf = (kind: StepKind): StepProgress['state'] | undefined =>
    steps.find(({ key }) => key.kind === kind)?.state;
  const hasStarted = (stateOf('start') ?? 'done') === 'done';
  const hasEnded =
    machine.action === 'delete' || [stateOf('stop'), stateOf('delete-bootstrap')].includes('done');
  if (!hasStarted || hasEnded) return undefined;
  return { vmid: machine.vmid, hasCloudInit: machine.type === 'vm' };
}

function lanesOf({ plan, steps }: ClusterRun): LaneView[] {
  const byMachine = groupBy(steps, ({ machine }) => machine);
  const replaced = replacedIn(plan);
  // A machine and its replacement share a name, and so a lane.
  const machines = plan.machines.filter(({ name, action }) => {
    return action !== 'delete' || !replaced.has(name);
  });
  const lanes = machines.flatMap((machine): LaneView[] => {
    const { name, host } = machine;
    const own = byMachine.get(name);
    return own ? [{ name, host, guest: guestOf(machine, own), steps: own.map(stepView) }] : [];
  });
  const shared = byMachine.get(undefined);
  return shared ? [{ name: CLUSTER_LANE, steps: shared.map(stepView) }, ...lanes] : lanes;
}

function failuresOf({ steps }: ClusterRun, lanes: LaneView[]): FailureView[] {
  const inOrder = steps.toSorted((a, b) => (a.endMs ?? 0) - (b.endMs ?? 0));
  return inOrder.flatMap(({ title, machine, error, log }) => {
    if (!error) return [];
    return {
      step: title,
      machine,
      guest: lanes.find(({ name }) => name === machine)?.guest,
      ...failureText(error, log),
    };
  });
}

export function runView(run: ClusterRun): RunView {
  const { state, elapsedMs, warnings, outage } = run;
  const lanes = lanesOf(run);
  return { state, elapsedMs, lanes, failures: failuresOf(run, lanes), warnings, outage };
}
