/** Configuration that the user must apply elsewhere before provisioning, ready to paste. */
import type { SetupView } from '../src/extension/panel/protocol';
import { tag, type Content, type Tag } from './dom';
import type { Page } from './page';
import { section } from './parts';

function snippet({ send }: Page, { title, filename, text }: SetupView): Tag {
  const click = (): void => send({ type: 'copySetup', filename });
  const copy = { class: 'link', attributes: { 'aria-label': `Copy ${title}` }, on: { click } };
  const box = { role: 'group', 'aria-label': title, tabindex: '0' };
  return tag(
    'div',
    { key: filename, class: 'snippet' },
    tag('div', 'spread', tag('h3', '', title), tag('span', 'links', tag('button', copy, 'Copy'))),
    tag('pre', { attributes: box }, text),
  );
}

export function setupSection(page: Page): Content {
  const snippets = page.view.plan.setup.map((setup) => snippet(page, setup));
  return snippets.length > 0 && section('Set up first', tag('div', 'snippets', snippets));
}
