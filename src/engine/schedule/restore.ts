/** The order of a restore: reach every node, then reset every node, and only then start any. */
import { joinsAtBoot, matchedIn, type ClusterScope } from '../model/machines';
import { needsReset } from '../model/restore';
import { distributionToolKeys, LOGINS_STEP, machineKey, machineKeys } from '../steps/stepOf';
import type { StepGraph } from './graph';

export function orderRestore(scope: ClusterScope, graph: StepGraph): void {
  const { restore, joinTarget, desiredMachines } = scope;
  if (!restore || !joinTarget) return;
  const reading = graph.keysOf('read-backup');
  const checks = [LOGINS_STEP, ...distributionToolKeys(scope), ...graph.keysOf('check-configs')];
  graph.needs(graph.keysExcept([...checks, ...reading]), reading);

  const reaching = graph.keysOf('reach-node');
  const beginning = graph.keysOf('begin-restore');
  const resets = graph.keysOf('reset-node');
  graph.needs(graph.keysOf('backup'), reaching);
  // A new machine's `restoring` mark blocks every other command, so check and back up first.
  graph.needs(graph.keysOf('create'), [...reaching, ...graph.keysOf('backup')]);
  // The old cluster is reset only after every machine of the new cluster exists.
  graph.needs(beginning, [...reaching, ...graph.keysOf('backup', 'create')]);
  graph.needs(resets, beginning);

  const reset = matchedIn(scope).filter(({ existing }) => needsReset(existing));
  const starting = [...reset, ...desiredMachines.filter(joinsAtBoot)];
  graph.needs(
    [...machineKeys('start', starting), ...graph.keysOf('join')],
    [...beginning, ...resets],
  );
  graph.after(graph.keysOf('fence'), [machineKey('join', joinTarget)]);

  const finishing = graph.keysOf('finish-restore');
  graph.needs(finishing, graph.keysExcept([...finishing, ...graph.keysOf('forget-lost-hosts')]));
}
