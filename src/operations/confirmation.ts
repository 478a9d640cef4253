import { DataLossError, listDataLoss } from '../engine/diff/dataLoss';
import type { Plan } from '../engine/model/plan';
import type { Operation } from './operation';

/** What the user must agree to before a plan runs. */
export interface Confirmation {
  /** `name`: machines are deleted, given up, reset or adopted, so the user types `name`. */
  question: 'none' | 'yes-or-no' | 'name';
  /** The cluster's if machines are deleted or reset, and that of each host given up or container adopted. */
  name: string;
  /** The user's own data that goes too, a line each. Deleting it takes a consent of its own. */
  dataLoss?: string;
  /** Machines that go though the user did not name them. An unattended run must allow that. */
  unnamedDeletions: string[];
}

export function confirmationOf(operation: Operation, plan: Plan): Confirmation {
  const deleted = plan.machines.filter(({ action }) => action === 'delete').map(({ name }) => name);
  const name = [
    ...(deleted.length > 0 || plan.restores ? [plan.cluster] : []),
    ...(plan.lostHosts ?? []),
    ...(plan.adopts ? [plan.adopts] : []),
  ].join(' ');
  const question = name ? 'name' : 'yes-or-no';
  return {
    question: plan.changes.length > 0 ? question : 'none',
    name,
    dataLoss: plan.dataLoss?.length ? listDataLoss(plan.dataLoss) : undefined,
    unnamedDeletions: operation.appliesSpec
      ? deleted.filter((one) => !plan.replaced?.includes(one))
      : [],
  };
}

export function isConfirmedBy({ name }: Confirmation, typed: string): boolean {
  return typed.trim() === name;
}

export function requireConsent(
  { cluster, dataLoss = [] }: Plan,
  isGiven: boolean | undefined,
): void {
  if (isGiven || dataLoss.length === 0) return;
  const advice = dataLoss.every(({ kind }) => kind === 'object')
    ? 'Back up what you need of it. To delete it, '
    : 'Move that data first: in Proxmox, Disk Action > Reassign Owner gives a disk to another guest. To delete it instead, ';
  throw new DataLossError(
    `Nothing was changed, since the plan for ${cluster} deletes data that Slipway did not put there.`,
    {
      evidence: listDataLoss(dataLoss),
      hint: [advice, { action: 'delete-data' }, '.'],
    },
  );
}
