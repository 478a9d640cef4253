import { discoverCluster } from '../engine/observe/clusterAccess';
import type { Session } from '../machines/access/session';
import { identityOf } from '../spec/identity';
import type { ClusterSpec, Role } from '../spec/model';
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

export async function replaceableMachines(
  session: Session,
  spec: ClusterSpec,
  signal?: AbortSignal,
): Promise<{ name: string; role: Role; host: string }[]> {
  const { machines } = await discoverCluster(session, identityOf(spec), signal);
  return machines.map(({ record: { name, role }, ref: { host } }) => ({ name, role, host }));
}
