/** Formats a plan's changes as text. Machines with the same change are grouped together. */
import type { Change } from '../engine/model/plan';
import { describeChange, describeDetail } from '../operations/planText';
import { groupBy } from '../support/collections';
import { table } from './terminal';

const SIGNS: Record<Change['action'], string> = { create: '+', update: '~', delete: '-' };
const GUEST = /^(VM|Container) \d+ on \S+: /;
const INDENT = ' '.repeat(6);

function withoutGuest(change: Change): Change {
  return { ...change, summary: change.summary.replace(GUEST, '') };
}

function groupKey(change: Change): unknown {
  const isOfMachine = change.action === 'update' && GUEST.test(change.summary);
  return isOfMachine ? JSON.stringify({ ...withoutGuest(change), target: undefined }) : change;
}

function rowOf([first, ...others]: [Change, ...Change[]]): string[] {
  const sign = ` ${SIGNS[first.action]}`;
  if (others.length === 0) return [sign, first.target, describeChange(first)];
  const target = `each of ${others.length + 1} machines`;
  return [sign, target, describeChange(withoutGuest(first))];
}

function linesUnder(group: [Change, ...Change[]]): string[] {
  const names = group.length > 1 ? [`On ${group.map(({ target }) => target).join(', ')}`] : [];
  return [...names, ...(group[0].details ?? []).map(describeDetail)].map((line) => INDENT + line);
}

export function changeLines(changes: Change[]): string[] {
  // Deletions come last, so that they stand out.
  const ordered = changes.toSorted(
    (a, b) => Number(a.action === 'delete') - Number(b.action === 'delete'),
  );
  const groups = [...groupBy(ordered, groupKey).values()];
  const rows = table(groups.map(rowOf)).split('\n');
  return groups.flatMap((group, index) => [rows[index] ?? '', ...linesUnder(group)]);
}
