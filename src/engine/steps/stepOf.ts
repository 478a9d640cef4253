import type { ToolNeed } from '../../tools/toolbox';
import type { DesiredMachine } from '../plan/members';
import type { Step } from '../plan/types';

export type Phase =
  | 'create'
  | 'equip'
  | 'configure'
  | 'seed'
  | 'start'
  | 'lease'
  | 'boot'
  | 'eject'
  | 'keys'
  | 'serve'
  | 'unlist'
  | 'retire'
  | 'grant'
  | 'join'
  | 'ready'
  | 'mend'
  | 'grow'
  | 'rejoin'
  | 'mark'
  | 'roll'
  | 'note'
  | 'backfill'
  | 'claim'
  | 'settle'
  | 'serve-rest';

/** Reads the SSH key and the secrets, before the first change. */
export const LOGINS_STEP = 'logins';
/** After it, a distribution's installer has accepted the settings. */
export const INSTALLER_STEP = 'installer';
/** After it, every machine has an address of its own. */
export const ADDRESSES_STEP = 'addresses';
/** After it, the API answers at the address that nodes join through. */
export const ENDPOINT_STEP = 'endpoint';

export function stepId(phase: Phase, desired: DesiredMachine): string {
  return `${phase}:${desired.machine.name}`;
}

/** A step of one machine, which comes after other phases of the same machine. */
export function stepOf(
  desired: DesiredMachine,
  phase: Phase,
  title: string,
  after: Phase[],
  run: Step['run'],
): Step {
  return {
    id: stepId(phase, desired),
    title,
    machine: desired.machine.name,
    after: after.map((earlier) => stepId(earlier, desired)),
    run,
  };
}

export function alsoAfter(step: Step, ...others: string[]): Step {
  return { ...step, after: [...step.after, ...others] };
}

/** The steps that download these programs, where the computer lacks them. */
export function toolStepIds(needs: ToolNeed[]): string[] {
  return needs.map(({ name }) => `tool:${name}`);
}
