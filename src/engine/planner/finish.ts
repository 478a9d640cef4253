import type { Session } from '../../machines/access/session';
import { unlessBroken } from '../../proxmox/faults';
import { hasQuorum } from '../../proxmox/quorum';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { checkGivingBack } from '../checks/adopted';
import { checkQuorum } from '../checks/proxmoxQuorum';
import { checkUnlistedStorages } from '../checks/storages';
import { deleteLock, describeHolder, findLocks, type LockFile } from '../lock/lockFiles';
import { refusedPlan, recordsOf, type Plan, type Step } from '../model/plan';
import type { ClusterState } from '../observe/clusterState';
import { unlistedIn, type PlacementFacts } from '../observe/placementFacts';
import type { Preconditions } from '../observe/preconditions';
import { hasErrors, warning } from '../problems';
import { validateGraph } from '../schedule/graph';
import { afterReadingSecrets } from '../schedule/secrets';

function removal(lock: LockFile): Step {
  return {
    key: { kind: 'delete-file', target: `${lock.host}:${lock.volid}` },
    title: `Delete a leftover lock from ${lock.place}`,
    run: ({ session }, { signal }) => deleteLock(session.client, lock, signal),
  };
}

interface PlanInputs {
  spec: ClusterSpec;
  state: Pick<ClusterState, 'machines' | 'resources' | 'permissions' | 'unlistedStorages'> & {
    placementFacts?: PlacementFacts;
    preconditions?: Preconditions;
  };
}

/** Completes any plan. It reports lost quorum, broken storages and a run in progress. */
export async function finishPlan(
  session: Session,
  plan: Plan,
  { spec, state }: PlanInputs,
  { signal }: Activity,
): Promise<Plan> {
  const { client } = session;
  plan.problems.push(...(await checkGivingBack(session, plan, state, signal)));
  plan.steps = afterReadingSecrets(spec, plan.steps);
  validateGraph(plan.steps);
  validateGraph(plan.cleanup ?? []);
  const { fileStorage } = spec.proxmox;
  const claims = state.preconditions?.addresses?.claims;
  plan.endpoint = client.endpoint;
  plan.snapshot = {
    identity: identityOf(spec),
    records: recordsOf(state.machines),
    fileStorage,
    claims,
  };
  const [{ locks: allLocks, unlisted }, isQuorate] = await Promise.all([
    findLocks(client, state.resources, signal, unlistedIn(state)),
    unlessBroken(hasQuorum(client, signal)),
  ]);
  const locks = allLocks.filter(({ cluster }) => cluster === spec.name);
  plan.problems.push(...checkUnlistedStorages(spec, state.machines, unlisted));
  const running = locks.find(({ isLive }) => isLive);
  if (running) {
    const who = describeHolder(client, spec.name, running.holder);
    plan.problems.push(
      warning(['name'], `${who} This plan reflects the unfinished state of that run.`),
    );
  } else if (plan.steps.length === 0 && !hasErrors(plan.problems)) {
    // Every run deletes stale locks, but an empty plan never runs, so it needs these steps.
    for (const lock of locks) {
      const [storage] = lock.volid.split(':');
      if (!state.permissions.has('Datastore.Allocate', `/storage/${storage}`)) continue;
      const summary = `The stale lock that a killed run left on ${lock.place}`;
      plan.changes.push({ action: 'delete', target: `lock/${spec.name}`, summary });
      plan.steps.push(removal(lock));
    }
  }
  const wouldChange = plan.steps.length > 0 || hasErrors(plan.problems);
  plan.problems.unshift(...checkQuorum(isQuorate, state.resources, wouldChange));
  if (!hasErrors(plan.problems)) return plan;
  return { ...plan, ...refusedPlan(spec.name, plan.problems) };
}
