import type { ClusterScope } from '../model/machines';
import { inRollingOrder, type NodeUpdate } from '../model/nodeUpdates';
import type { Step } from '../model/plan';
import { updateNodeStep, type NodeAction } from '../steps/updateNode';
import { StepGraph } from './graph';

/** Takes the nodes out of service one at a time, control planes first. A failure stops the rest. */
export function rollingUpdate(
  scope: ClusterScope,
  nodes: NodeUpdate[],
  action: NodeAction,
): Step[] {
  const steps = inRollingOrder(nodes).map((node) => updateNodeStep(scope, node, action));
  const graph = new StepGraph(steps);
  graph.oneAtATime(graph.keysOf('update-node'));
  return graph.steps;
}
