import type { Step } from '../model/plan';
import { StepGraph } from './graph';

/** Nothing is deleted until the cluster has been checked for new local volumes. */
export function scheduleDestroy(steps: Step[]): Step[] {
  const graph = new StepGraph(steps);
  const recheck = graph.keysOf('local-volumes');
  graph.needs(graph.keysExcept(recheck), recheck);
  const leaving = graph.keysOf('leave-cluster');
  graph.needs(graph.keysExcept([...recheck, ...leaving]), leaving);
  graph.needs(graph.keysOf('remove-client-config'), graph.keysOf('delete'));
  return graph.steps;
}
