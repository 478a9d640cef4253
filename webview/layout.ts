import { tag, type Content } from './dom';
import { failureSection } from './failures';
import { header } from './header';
import type { Page } from './page';
import { callout } from './parts';
import { planSections } from './plan';
import { resultSections } from './result';
import { setupSection } from './setup';
import { timeline } from './timeline';

export function layout(page: Page): Content {
  const { stage, notice, notes, plan, run } = page.view;
  const warnings = callout('warning', run?.warnings ?? plan.warnings);
  const top = [
    header(page),
    run?.outage &&
      tag(
        'div',
        { key: 'outage', attributes: { role: 'alert' } },
        callout('warning', [run.outage]),
      ),
    run && failureSection(page, run.failures),
    notice &&
      tag('div', { key: 'notice', attributes: { role: 'alert' } }, callout('warning', [notice])),
  ];
  if (stage === 'refused')
    return [top, callout('failed', plan.errors), setupSection(page), warnings];
  if (stage === 'plan') return [top, warnings, callout('info', notes), planSections(page)];
  return [
    top,
    warnings,
    stage === 'done' && resultSections(page),
    run && timeline(page, run),
    callout('info', notes),
  ];
}
