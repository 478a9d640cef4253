/** Applies the spec, and recreates one machine, a pool, or all outdated machines. */
import { discoverCluster } from '../engine/observe/clusterAccess';
import type { Session } from '../machines/access/session';
import { identityOf } from '../spec/identity';
import type { ClusterSpec, Role } from '../spec/model';
import { apply } from './apply';
import type { Operation } from './operation';
import { chooseNamed, chooseOutdated } from './replacement/choice';
import { planReplacement } from './replacement/plan';

const WORDING = { verb: 'Replace', doing: 'Replacing', finished: apply.wording.finished };

/** `name` is the name of a machine or a pool. */
export function replace(name: string): Operation {
  const operation: Operation = {
    ...apply,
    wording: WORDING,
    machine: name,
    plan: (target, activity) =>
      planReplacement(target, (machines) => chooseNamed(target.spec, machines, name), activity),
    // Once the old machine is deleted, repeating the replacement would delete the new one.
    remainder: (deleted) => (deleted.includes(name) ? apply : operation),
  };
  return operation;
}

export const replaceOutdated: Operation = {
  ...apply,
  wording: WORDING,
  plan: (target, activity) =>
    planReplacement(target, (machines) => chooseOutdated(target.spec, machines), activity),
};

export async function replaceableMachines(
  session: Session,
  spec: ClusterSpec,
  signal?: AbortSignal,
): Promise<{ name: string; pool: string; role: Role; host: string }[]> {
  const { machines } = await discoverCluster(session, identityOf(spec), signal);
  return machines.map(({ record: { name, pool, role }, ref: { host } }) => ({
    name,
    pool,
    role,
    host,
  }));
}
