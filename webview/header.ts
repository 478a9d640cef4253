/** The top of the page: the current status and the available actions. */
import type { PanelView, PlainRequest, RunView } from '../src/extension/panel/protocol';
import { tag, type Content, type Tag } from './dom';
import { countSteps, headline } from './headline';
import type { Page } from './page';
import { percent, silentIcon } from './parts';
import { button } from './toolkit';

function actions({ view, send }: Page): Content {
  const { stage, operation, planId, plan, kubeconfig } = view;
  const disabled = view.busy !== undefined;
  const offer = (label: string, type: PlainRequest, primary = false): Tag =>
    button(label, () => send({ type }), { primary, disabled });
  const showLog = button('Show Log', () => send({ type: 'showLog' }));
  const openSpec = button('Open Spec', () => send({ type: 'openSpec' }));

  if (stage === 'refused') return [offer('Plan Again', 'planAgain', true), openSpec];
  if (stage === 'running') return [offer('Cancel', 'cancel'), showLog];
  if (stage === 'stopped') return [offer('Resume', 'resume', true), openSpec, showLog];
  if (stage === 'plan') {
    const approve = (): void => send({ type: 'approve', planId, typedName: '' });
    const go = button(operation.verb, approve, { primary: true, disabled });
    return [!plan.needsName && go, offer('Plan Again', 'planAgain'), openSpec];
  }
  const { next, leavesRunning } = operation;
  if (next) return [offer(next.label, 'planNext', next.isNeeded), openSpec];
  if (!leavesRunning) return [openSpec, showLog];
  const connect = kubeconfig?.isMerged
    ? button('Open Terminal', () => send({ type: 'openTerminal' }), { primary: true })
    : offer('Merge Kubeconfig', 'mergeKubeconfig', true);
  const planAgain = view.isOutdated && !view.run && offer('Plan Again', 'planAgain');
  return [kubeconfig && connect, offer('Check Health', 'checkHealth'), planAgain, openSpec];
}

function progressBar(run: RunView | undefined): Tag {
  const { done, all } = countSteps(run);
  const attributes = {
    role: 'progressbar',
    'aria-label': 'Steps done',
    'aria-valuenow': String(done),
    'aria-valuemax': String(all),
  };
  return tag('div', { class: 'progress', attributes, variables: { '--done': percent(done, all) } });
}

function specLine({ spec }: PanelView): Tag {
  const unsaved = spec.isUnsaved && tag('strong', '', ', with unsaved edits');
  return tag('p', 'facts spec', 'From ', tag('code', '', spec.path), unsaved);
}

export function header(page: Page): Tag {
  const { view } = page;
  const { tone, title, detail } = headline(view);
  const busy = view.busy && `${view.busy}…`;
  const heading = tag('h1', { attributes: { tabindex: '-1' } }, tone && silentIcon(tone), title);
  return tag(
    'header',
    '',
    tag(
      'div',
      'headline',
      heading,
      tag(
        'span',
        'connection',
        `on ${view.connection}${view.endpoint ? ` (${view.endpoint})` : ''}`,
      ),
    ),
    tag('p', 'detail', detail),
    specLine(view),
    tag('div', 'actions', actions(page), busy && tag('span', 'busy', silentIcon('running'), busy)),
    view.stage === 'running' && progressBar(view.run),
    // Screen readers announce every change to this text, so it omits the elapsed time.
    tag('p', { class: 'spoken', attributes: { role: 'status' } }, busy ?? `${title}.`),
  );
}
