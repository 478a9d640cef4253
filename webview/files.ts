/** The generated files that a plan changes. Each opens in VS Code's diff editor. */
import type { FileView } from '../src/extension/panel/protocol';
import { groupBy } from '../src/support/collections';
import { tag, type Content, type Tag } from './dom';
import type { Page } from './page';
import { section } from './parts';

function fileLink({ send }: Page, { machine, name }: FileView): Tag {
  const click = (): void => send({ type: 'compareFile', machine, name });
  const attributes = { 'aria-label': `Compare ${name} on ${machine}` };
  return tag('button', { key: name, class: 'link', attributes, on: { click } }, name);
}

export function fileSection(page: Page): Content {
  const byMachine = groupBy(page.view.plan.files, ({ machine }) => machine);
  const rows = [...byMachine].map(([machine, files]) => {
    const links = files.map((file) => fileLink(page, file));
    return tag('li', { key: machine }, tag('strong', '', machine), links);
  });
  const remark = tag('p', 'facts', 'Open a file to compare it with what the machine has now.');
  return rows.length > 0 && section('Generated files', remark, tag('ul', 'files', rows));
}
