import { inRole, type ClusterScope } from '../model/machines';
import { LOGINS_STEP, machineKeys } from '../steps/stepOf';
import type { StepGraph } from './graph';

/** The control planes must serve the API's new name before any worker uses it. */
export function orderTakeover(scope: ClusterScope, graph: StepGraph): void {
  const begin = graph.keysOf('begin-takeover');
  const preparing = graph.keysOf('take-over');
  const finish = graph.keysOf('finish-takeover');
  const first = graph.keysOf('logins', 'check-configs', 'record-addresses', 'tool');
  graph.after([...begin, ...preparing], [LOGINS_STEP]);
  graph.needs(graph.keysExcept([...begin, ...graph.withPrerequisites(first)]), begin);
  const controlPlanes = machineKeys('take-over', inRole(scope, 'control-plane'));
  graph.after(machineKeys('take-over', inRole(scope, 'worker')), controlPlanes);
  graph.needs(
    graph.keysOf('backup', 'update-node', 'rejoin', 'endpoint', 'join', 'addon', 'remove-node'),
    preparing,
  );
  graph.needs(finish, graph.keysExcept([...finish, ...graph.keysOf('forget-lost-hosts')]));
  graph.needs(graph.keysOf('forget-lost-hosts'), finish);
}
