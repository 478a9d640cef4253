/** The current status, as a title and a sentence. */
import type { PanelView, RunView } from '../src/extension/panel/protocol';
import { formatDuration, plural } from '../src/support/format';
import type { Tone } from './parts';

interface Headline {
  tone?: Tone;
  title: string;
  detail?: string;
}

const UNTOUCHED = 'Nothing has been changed yet.';

export function countSteps(run: RunView | undefined): { done: number; all: number } {
  const steps = run?.lanes.flatMap((lane) => lane.steps) ?? [];
  return { done: steps.filter(({ state }) => state === 'done').length, all: steps.length };
}

function outcome({ operation, run }: PanelView): Headline {
  const took = run && `Finished in ${formatDuration(run.elapsedMs)}.`;
  const { title, detail = took, isWarning } = operation.outcome;
  return { tone: isWarning ? 'warning' : 'done', title, detail };
}

function progress({ stage, operation: { doing } }: PanelView, run: RunView): Headline {
  const { done, all } = countSteps(run);
  const count = `${done} of ${plural(all, 'step')} done in ${formatDuration(run.elapsedMs)}.`;
  if (stage === 'running') {
    const remark =
      run.failures.length > 0
        ? 'A step has failed. Steps that do not depend on it continue. You can resume after they finish.'
        : 'The run continues if you close this panel.';
    return { tone: 'running', title: doing, detail: `${count} ${remark}` };
  }
  const detail = `${count} Completed work is kept. Select Resume to finish the rest.`;
  if (run.state === 'cancelled')
    return { tone: 'cancelled', title: `${doing} was cancelled`, detail };
  return { tone: 'failed', title: `${doing} failed`, detail };
}

export function headline(view: PanelView): Headline {
  const { stage, operation, cluster, plan, run } = view;
  if (stage === 'done') return outcome(view);
  if (run) return progress(view, run);
  if (stage === 'refused') {
    const detail = `Fix the problems below, then plan again. ${UNTOUCHED}`;
    return { tone: 'warning', title: `${cluster} cannot be provisioned yet`, detail };
  }
  return { title: operation.planTitle, detail: `${plan.summary} ${UNTOUCHED}` };
}
