import { DataLossError, listDataLoss } from '../engine/diff/dataLoss';
import type { Plan } from '../engine/model/plan';
import type { Operation } from './operation';

/** What the user must agree to before a plan runs. */
export interface Confirmation {
  /** `name` means that the user must type a name: the plan deletes, gives up, resets or adopts. */
  question: 'none' | 'yes-or-no' | 'name';
  /**
   * The text to type: the cluster's name if machines are deleted or reset, then the name of each
   * given-up host or adopted container.
   */
  name: string;
  /** Whether to leave out the warning that the run cannot be undone. */
  isReversible: boolean;
  /** The user's own data that would be deleted, one item a line. It needs separate consent. */
  dataLoss?: string;
  /** Machines to be deleted that the user did not name. An unattended run must allow that. */
  unnamedDeletions: string[];
}

/** A restore keeps a copy of the state that it replaces, but not of any disk that it deletes. */
function canUndoRestore({ restores, machines, dataLoss, lostHosts }: Plan): boolean {
  if (!restores || dataLoss?.length || lostHosts?.length) return false;
  return machines.every(({ action }) => action !== 'delete');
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
    isReversible: plan.adopts !== undefined || canUndoRestore(plan),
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
    ? 'Back up any of that data that you need. To delete it, '
    : 'Move that data first: in Proxmox, Disk Action > Reassign Owner moves a disk to another guest. To delete it instead, ';
  throw new DataLossError(
    `Nothing was changed, because the plan for ${cluster} deletes data that Slipway did not create.`,
    {
      evidence: listDataLoss(dataLoss),
      hint: [advice, { action: 'delete-data' }, '.'],
    },
  );
}
