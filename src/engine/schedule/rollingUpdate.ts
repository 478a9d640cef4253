import type { ClusterScope } from '../model/machines';
import { batchesOf, type NodeUpdate } from '../model/nodeUpdates';
import type { Step } from '../model/plan';
import { updateNodeStep, type NodeAction } from '../steps/updateNode';
import { StepGraph } from './graph';

/**
 * Takes control planes out of service one at a time, and then workers in batches of
 * `rollout.maxUnavailable`. After a failure no further batch begins.
 */
export function rollingUpdate(
  scope: ClusterScope,
  nodes: NodeUpdate[],
  action: NodeAction,
): Step[] {
  const batches = batchesOf(scope, nodes).map((batch) => {
    return batch.map((node) => updateNodeStep(scope, node, batch, action));
  });
  const graph = new StepGraph(batches.flat());
  graph.inTurn(batches.map((steps) => steps.map(({ key }) => key)));
  return graph.steps;
}
