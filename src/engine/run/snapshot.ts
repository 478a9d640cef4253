/** Ties a plan to the cluster as it was, since the lock is taken only when the plan is run. */
import type { Session } from '../../machines/access/session';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { checkClaim } from '../checks/addresses';
import type { Claim } from '../model/addressClaims';
import { recordsOf, type PlanSnapshot } from '../model/plan';
import type { AddressHolder } from '../observe/addresses';
import { otherGuestHolders } from '../observe/addressUse';
import { startDiscovery } from '../observe/clusterState';

export class StalePlanError extends SlipwayError {
  static override readonly code = 'stale-plan';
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
  const discovery = await startDiscovery({ client }, identity, activity);
  const listed = new Set(discovery.resources.guests.map(({ vmid }) => vmid));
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
