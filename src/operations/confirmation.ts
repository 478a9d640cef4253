import { DataLossError, listDataLoss } from '../engine/diff/dataLoss';
import type { Plan } from '../engine/model/plan';
import type { Operation } from './operation';

/** What the user must agree to before a plan runs. */
export interface Confirmation {
  /** `name`: machines are deleted, so the user types the cluster's name. */
  question: 'none' | 'yes-or-no' | 'name';
  /** The user's own data that goes too, a line each. Deleting it takes a consent of its own. */
  dataLoss?: string;
  /** Machines that go though the user did not name them. An unattended run must allow that. */
  unnamedDeletions: string[];
}

export function confirmationOf(operation: Operation, plan: Plan): Confirmation {
  const deleted = plan.machines.filter(({ action }) => action === 'delete').map(({ name }) => name);
  const question = deleted.length > 0 ? 'name' : 'yes-or-no';
  return {
    question: plan.changes.length > 0 ? question : 'none',
    dataLoss: plan.dataLoss?.length ? listDataLoss(plan.dataLoss) : undefined,
    unnamedDeletions: operation.appliesSpec
      ? deleted.filter((name) => name !== operation.machine)
      : [],
  };
}

export function isClusterName({ cluster }: Plan, typed: string): boolean {
  return typed.trim() === cluster;
}

export function requireConsent(
  { cluster, dataLoss = [] }: Plan,
  isGiven: boolean | undefined,
): void {
  if (isGiven || dataLoss.length === 0) return;
  throw new DataLossError(
    `Nothing was changed, since the plan for ${cluster} deletes data that Slipway did not put there.`,
    {
      evidence: listDataLoss(dataLoss),
      hint: [
        'Move that data first: in Proxmox, Disk Action > Reassign Owner gives a disk to another guest. To delete it instead, ',
        { action: 'delete-data' },
        '.',
      ],
    },
  );
}
