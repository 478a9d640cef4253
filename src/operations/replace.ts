import { apply, planCluster } from './apply';
import type { Operation } from './operation';

/** Applies the spec, and deletes and recreates one machine. */
export function replace(machine: string): Operation {
  const operation: Operation = {
    ...apply,
    wording: { verb: 'Replace', doing: 'Replacing', finished: apply.wording.finished },
    machine,
    plan: ({ session, spec, specFolder }, activity) =>
      planCluster(session, spec, activity, specFolder, { replace: machine }),
    // Once the old machine is gone, replacing again would delete the new one.
    remainder: (deleted) => (deleted.includes(machine) ? apply : operation),
  };
  return operation;
}
