import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { NodeUpdate } from '../model/nodeUpdates';
import type { Step } from '../model/plan';
import { bringUpStep } from '../steps/maintenance';
import type { NodeAction } from '../steps/updateNode';
import { StepGraph } from './graph';
import { rollingUpdate } from './rollingUpdate';

export function isInMidReboot({ existing }: MatchedMachine): boolean {
  return existing.record.unfinished?.includes('reboot') ?? false;
}

/** A rolling update that first starts the machines that an earlier run was rebooting. */
export function scheduleMaintenance(
  scope: ClusterScope,
  nodes: NodeUpdate[],
  action: NodeAction,
): Step[] {
  const rebooting = nodes.map(({ desired }) => desired).filter(isInMidReboot);
  const graph = new StepGraph([
    ...rebooting.map(bringUpStep),
    ...rollingUpdate(scope, nodes, action),
  ]);
  graph.needs(graph.keysOf('update-node'), graph.keysOf('start'));
  return graph.steps;
}
