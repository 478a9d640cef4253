/**
 * A run's timeline. Each machine has a lane that expands into steps, and each step into its log.
 */
import type { LaneView, RunView, StepState, StepView } from '../src/extension/panel/protocol';
import { formatDuration } from '../src/support/format';
import { tag, type Content, type Tag } from './dom';
import type { Page } from './page';
import { guestLinks, icon, logBox, percent, section, wordFor } from './parts';

/** A lane shows the first of these states that any of its steps has. */
const PRECEDENCE: StepState[] = ['failed', 'running', 'cancelled', 'skipped', 'waiting'];

function disclosure(isOpen: boolean, click: () => void, ...content: Content[]): Tag {
  const attributes = { 'aria-expanded': String(isOpen) };
  return tag('button', { class: 'disclosure', attributes, on: { click } }, content);
}

function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

function durationOf({ startMs, endMs }: StepView, run: RunView): number | undefined {
  return startMs === undefined ? undefined : (endMs ?? run.elapsedMs) - startMs;
}

function inWords(milliseconds: number): string {
  return milliseconds < 1000 ? '< 1 s' : formatDuration(milliseconds);
}

function track(steps: StepView[], run: RunView): Tag {
  const bars = steps.map((step) => {
    const duration = durationOf(step, run);
    if (duration === undefined) return undefined;
    const variables = {
      '--start': percent(step.startMs ?? 0, run.elapsedMs),
      '--length': percent(duration, run.elapsedMs),
    };
    const attributes = { title: `${step.title}: ${inWords(duration)}` };
    return tag('span', { key: step.id, class: `bar ${step.state}`, variables, attributes });
  });
  return tag('span', { class: 'track', attributes: { 'aria-hidden': 'true' } }, bars);
}

function stepRow({ choices, choose, logs }: Page, step: StepView, run: RunView): Tag {
  const { id, title, state, status } = step;
  const isOpen = choices.openSteps.includes(id);
  const toggle = (): void => choose({ openSteps: toggled(choices.openSteps, id) });
  const duration = durationOf(step, run);
  const took = duration === undefined ? wordFor(state) : inWords(duration);
  const row = tag(
    'div',
    'row',
    disclosure(isOpen, toggle, icon(state), tag('span', 'name', title)),
    track([step], run),
    tag('span', 'doing', took, state === 'running' && status && ` · ${status}`),
  );
  const log = logs[id] || 'This step has no log output.';
  return tag('li', { key: id }, row, isOpen && logBox(`Log of ${title}`, log));
}

function currentStep(steps: StepView[]): StepView | undefined {
  return PRECEDENCE.map((state) => steps.find((step) => step.state === state)).find(Boolean);
}

function describe(step: StepView | undefined): string {
  if (!step) return 'Done';
  if (step.state === 'running') return step.status ? `${step.title}: ${step.status}` : step.title;
  return `${wordFor(step.state)}: ${step.title}`;
}

function laneRow(page: Page, { name, host, guest, steps }: LaneView, run: RunView): Tag {
  const { openLanes } = page.choices;
  const isOpen = openLanes.includes(name);
  const toggle = (): void => page.choose({ openLanes: toggled(openLanes, name) });
  const current = currentStep(steps);
  const count = `${steps.filter(({ state }) => state === 'done').length}/${steps.length}`;
  const doing = describe(current);
  const label = [tag('strong', 'name', name), host && tag('span', 'facts', host)];
  const row = tag(
    'div',
    'row',
    disclosure(isOpen, toggle, icon(current?.state ?? 'done'), label),
    track(steps, run),
    tag(
      'span',
      { class: 'doing', attributes: { title: doing } },
      tag('span', 'count', `${count} `),
      doing,
    ),
    guestLinks(page, name, guest),
  );
  const rows = isOpen && steps.map((step) => stepRow(page, step, run));
  return tag('li', { key: name, class: 'lane' }, row, rows && tag('ol', 'steps', rows));
}

export function timeline(page: Page, run: RunView): Tag {
  const lanes = run.lanes.map((lane) => laneRow(page, lane, run));
  return section('Timeline', tag('ul', 'lanes', lanes));
}
