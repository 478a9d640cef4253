/** Where things stand, in a title and a sentence. */
import type { PanelView, RunView } from '../src/extension/panel/protocol';
import { WORDING } from '../src/extension/panel/wording';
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

function outcome({ intent, cluster, subject, plan, run, health }: PanelView): Headline {
  const took = run && `Finished in ${formatDuration(run.elapsedMs)}.`;
  const done = (title: string, detail = took): Headline => ({ tone: 'done', title, detail });
  if (intent === 'destroy') return done(`${cluster} ${run ? 'is destroyed' : 'has no machines'}`);
  if (plan.skipped.length > 0) {
    const title = `${cluster} is only partly ${intent === 'stop' ? 'stopped' : 'started'}`;
    return { tone: 'warning', title, detail: plan.skipped.join(' ') };
  }
  if (intent === 'stop') return done(`${cluster} is stopped`, took ?? 'No machine was running.');
  if (intent === 'adopt') return done(`${subject} is adopted`);

  const unchanged = health?.state === 'ready' ? 'No changes: it is as specified.' : 'No changes.';
  const idle = intent === 'start' ? 'No machine was stopped.' : unchanged;
  const detail = plan.hasChanges ? took : idle;
  if (!health)
    return done(`${cluster} is ${intent === 'start' ? 'started' : 'provisioned'}`, detail);
  if (health.state === 'ready') return done(`${cluster} is ready`, detail);
  const state = health.state === 'unknown' ? 'in an unknown state' : 'not ready';
  return { tone: 'warning', title: `${cluster} is ${state}`, detail };
}

function progress({ stage, intent, subject }: PanelView, run: RunView): Headline {
  const doing = `${WORDING[intent].doing} ${subject}`;
  const { done, all } = countSteps(run);
  const count = `${done} of ${plural(all, 'step')} done in ${formatDuration(run.elapsedMs)}.`;
  if (stage === 'running') {
    const remark =
      run.failures.length > 0
        ? 'A step has failed. Those that do not need it go on, and then you can resume.'
        : 'The run goes on if you close this panel.';
    return { tone: 'running', title: doing, detail: `${count} ${remark}` };
  }
  const detail = `${count} What was done is kept, and Resume does the rest.`;
  if (run.state === 'cancelled')
    return { tone: 'cancelled', title: `${doing} was cancelled`, detail };
  return { tone: 'failed', title: `${doing} failed`, detail };
}

export function headline(view: PanelView): Headline {
  const { stage, intent, cluster, subject, plan, run } = view;
  if (stage === 'done') return outcome(view);
  if (run) return progress(view, run);
  if (stage === 'refused') {
    const detail = `Mend what is listed below, then plan again. ${UNTOUCHED}`;
    return { tone: 'warning', title: `${cluster} cannot be provisioned yet`, detail };
  }
  const question = `${WORDING[intent].verb} ${subject}?`;
  const title = intent === 'provision' ? `Plan for ${cluster}` : question;
  return { title, detail: `${plan.summary} ${UNTOUCHED}` };
}
