/** Lists of changes, each with a badge that shows its impact. */
import type { ChangeView, Mark } from '../src/extension/panel/protocol';
import { tag, type Content, type Tag } from './dom';
import { prose } from './parts';

const MARKS: Record<Mark, string> = {
  create: 'add',
  update: 'change',
  delete: 'remove',
  'give-back': 'give back',
  keep: 'keep',
  live: 'live',
  restart: 'restart',
  later: 'new machines only',
};

export function mark(kind: Mark): Tag {
  return tag('span', `mark ${kind}`, MARKS[kind]);
}

function detailList(details: string[] = []): Content {
  const rows = details.map((detail) => tag('div', '', tag('code', '', detail)));
  return rows.length > 0 && tag('div', 'details', rows);
}

export function changeList(changes: ChangeView[]): Tag {
  const rows = changes.map(({ mark: kind, target, summary, details }) => {
    const text = tag('div', '', prose(summary), detailList(details));
    return tag('li', '', mark(kind), target && tag('strong', '', target), text);
  });
  return tag('ul', 'changes', rows);
}
