/** Ties a plan to the cluster as it was, since the lock is taken only when the plan is run. */
import { hasQuorum } from '../../proxmox/quorum';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import type { AddressHolder } from '../observe/addresses';
import { otherGuestHolders } from '../observe/addressUse';
import { awaitNewGuests, identityOf, Discovery, type ObservedMachine } from '../observe/discovery';
import { unlessBroken } from '../../proxmox/faults';
import type { ClusterState } from '../observe/observe';
import { unlistedIn, type PlacementFacts } from '../observe/placementFacts';
import type { Preconditions } from '../observe/preconditions';
import type { Claim } from '../model/addressClaims';
import { refusedPlan } from './apply';
import type { PlanSnapshot, Plan, Step } from '../model/plan';
import { checkClaim } from '../checks/addresses';
import { checkQuorum } from '../checks/proxmoxQuorum';
import { checkUnlistedStorages } from '../checks/storages';
import { hasErrors, warning } from '../problems';
import { validateGraph } from '../schedule/graph';
import type { Session } from '../../machines/access/session';
import { deleteLock, describeHolder, findLocks, type LockFile } from '../lock/lockFiles';

export class StalePlanError extends SlipwayError {
  static override readonly code = 'stale-plan';
}

function recordsOf(machines: ObservedMachine[]): PlanSnapshot['records'] {
  return new Map(machines.map(({ ref, record }) => [ref.vmid, digestOf(record)]));
}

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

/** The last part of making any plan. It tells of quorum, broken storages and a run that is under way. */
export async function finishPlan(
  { client }: Session,
  plan: Plan,
  { spec, state }: PlanInputs,
  { signal }: Activity,
): Promise<Plan> {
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
    plan.problems.push(warning(['name'], `${who} This plan shows its work half done.`));
  } else if (plan.steps.length === 0 && !hasErrors(plan.problems)) {
    // Any run clears dead locks, but this plan would not be run.
    for (const lock of locks) {
      const [storage] = lock.volid.split(':');
      if (!state.permissions.has('Datastore.Allocate', `/storage/${storage}`)) continue;
      const summary = `The lock that a run left on ${lock.place} when it was killed`;
      plan.changes.push({ action: 'delete', target: `lock/${spec.name}`, summary });
      plan.steps.push(removal(lock));
    }
  }
  const wouldChange = plan.steps.length > 0 || hasErrors(plan.problems);
  plan.problems.unshift(...checkQuorum(isQuorate, state.resources, wouldChange));
  if (!hasErrors(plan.problems)) return plan;
  return { ...plan, ...refusedPlan(spec.name, plan.problems) };
}

/** A run that ended after this plan was made has left its addresses in its records. */
function checkStillFree(cluster: string, claims: Claim[], holders: AddressHolder[]): void {
  const taken = claims
    .flatMap((claim) => checkClaim(claim, holders))
    .filter(({ severity }) => severity === 'error');
  if (taken.length === 0) return;
  throw new StalePlanError(
    `Addresses for ${cluster} were taken after this plan was made, so the plan was not run.`,
    {
      evidence: taken.map(({ message }) => message).join('\n'),
      hint: 'Change them in the spec, then run the same command again.',
    },
  );
}

/** Under the lock: refuses a plan whose machines another run has made, changed or deleted since. */
export async function checkSnapshot(
  { client }: Session,
  { identity, records, claims }: PlanSnapshot,
  activity: Activity,
): Promise<void> {
  const resources = await awaitNewGuests(client, activity);
  const discovery = new Discovery(client, identity, resources, activity.signal);
  await discovery.readLikely();
  const listed = new Set(resources.guests.map(({ vmid }) => vmid));
  const changed = [
    ...[...recordsOf(discovery.machines)].filter(([vmid, digest]) => records.get(vmid) !== digest),
    ...[...records].filter(([vmid]) => !listed.has(vmid)),
  ];
  if (changed.length > 0) {
    throw new StalePlanError(
      `${identity.name} has changed since this plan was made, so the plan was not run.`,
      {
        evidence: `Made, changed or deleted meanwhile: VMID ${changed.map(([vmid]) => vmid).join(', ')}`,
        hint: 'Run the same command again for a new plan.',
      },
    );
  }
  if (!claims) return;
  const holders = await otherGuestHolders(client, discovery, claims, activity.signal);
  checkStillFree(identity.name, claims, holders);
}
