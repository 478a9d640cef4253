import { SlipwayError } from '../../support/errors';
import { plural } from '../../support/format';
import { stepId } from '../model/stepKey';
import type { Step } from '../model/plan';

export interface StepInfo extends Pick<Step, 'key' | 'title' | 'machine'> {
  id: string;
}

export function stepInfo({ key, title, machine }: Step): StepInfo {
  return { id: stepId(key), key, title, machine };
}

/** `skipped`: a step that it waits for failed. */
export type StepEnd = 'done' | 'skipped' | 'cancelled';

/** All text in an event is free of secrets and of terminal control codes. */
export type RunEvent =
  | { type: 'started' | StepEnd; step: StepInfo }
  | { type: 'failed'; step: StepInfo; error: SlipwayError }
  | { type: 'status'; step: StepInfo; text: string; isOutage?: boolean }
  | { type: 'log' | 'warning'; step: StepInfo; text: string };

export interface StepFailure {
  step: StepInfo;
  error: SlipwayError;
}

/** Reports the first failure. The run keeps what it has built. */
export class RunFailedError extends SlipwayError {
  static override readonly code = 'step-failed';

  constructor(readonly failures: [StepFailure, ...StepFailure[]]) {
    const [{ step, error }, ...others] = failures;
    const where = step.machine ? ` for ${step.machine}` : '';
    const more = others.length > 0 ? ` (as did ${plural(others.length, 'other step')})` : '';
    super(`"${step.title}" failed${where}${more}. ${error.message}`, {
      evidence: error.evidence,
      cause: error,
      hint: error.hint
        ? error.hintParts
        : 'Slipway has kept the work done so far. Run the same command again to resume.',
    });
  }
}
