/** Detects changes to the cluster since planning, because the lock is taken only at run time. */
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

/** Another run may have taken these addresses since planning. Its records would show them. */
function checkStillFree(cluster: string, claims: Claim[], holders: AddressHolder[]): void {
  const taken = claims
    .flatMap((claim) => checkClaim(claim, holders))
    .filter(({ severity }) => severity === 'error');
  if (taken.length === 0) return;
  throw new StalePlanError(
    `Addresses for ${cluster} were taken after this plan was created, so the plan was not run.`,
    {
      evidence: taken.map(({ message }) => message).join('\n'),
      hint: 'Change the addresses in the spec, then run the same command again.',
    },
  );
}

/** Runs under the lock. Refuses a plan if another run has created, changed or deleted machines. */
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
      `${identity.name} has changed since this plan was created, so the plan was not run.`,
      {
        evidence: `Created, changed or deleted since the plan: VMID ${changed.map(([vmid]) => vmid).join(', ')}`,
        hint: 'Run the same command again to get a new plan.',
      },
    );
  }
  if (!claims) return;
  const holders = await otherGuestHolders(client, discovery, claims, activity.signal);
  checkStillFree(identity.name, claims, holders);
}
