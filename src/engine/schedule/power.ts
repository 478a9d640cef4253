/** The order in which a cluster stops and starts: nothing runs without what it depends on. */
import type { Role } from '../../spec/model';
import type { ObservedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { stopStep, powerOnStep, readinessSteps } from '../steps/power';
import { machineKey, machineKeys } from '../steps/stepOf';
import { StepGraph } from './graph';

/** Lower tiers start first and stop last. Control planes go together, as etcd needs quorum. */
const TIERS: Record<Role, number> = {
  database: 0,
  balancer: 0,
  bootstrap: 1,
  'control-plane': 1,
  worker: 2,
};

export function tierOf({ record }: ObservedMachine): number {
  return TIERS[record.role];
}

/** Never forces a stop. If a machine does not shut down, the lower tiers keep running. */
export function stopSteps(running: ObservedMachine[], first: Step[]): Step[] {
  const graph = new StepGraph([...first, ...running.map(stopStep)]);
  graph.needs(
    graph.keysOf('stop'),
    first.map(({ key }) => key),
  );
  for (const machine of running) {
    const dependants = running.filter((other) => tierOf(other) > tierOf(machine));
    graph.needs([machineKey('stop', machine)], machineKeys('stop', dependants));
  }
  return graph.steps;
}

/** `machines` is every machine that was set up. The run only waits for those already running. */
export function startSteps(machines: ObservedMachine[], { asksApi }: { asksApi: boolean }): Step[] {
  const stopped = machines.filter(({ running }) => !running);
  const graph = new StepGraph([
    ...stopped.map(powerOnStep),
    ...(asksApi ? readinessSteps(machines) : []),
  ]);
  const api = graph.keysOf('api');
  for (const machine of stopped) {
    const start = [machineKey('start', machine)];
    graph.needs(
      start,
      machineKeys(
        'start',
        stopped.filter((other) => tierOf(other) < tierOf(machine)),
      ),
    );
    if (machine.record.role === 'worker') graph.needs(start, api);
    else graph.needs(api, start);
  }
  graph.needs(graph.keysOf('ready'), api);
  return graph.steps;
}
