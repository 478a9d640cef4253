import type { Change, Plan, PlannedMachine } from '../engine/model/plan';
import { groupBy, sumOf } from '../support/collections';
import type { Detail } from '../support/differences';
import { formatBytes, listInWords, MIB, plural } from '../support/format';
import { printable } from '../support/lines';
import type { Wording } from './operation';

/** Deletions come last, in their own section. The signs are those that diff highlighters colour. */
const SECTIONS: { action: Change['action']; heading: string; sign: string }[] = [
  { action: 'create', heading: 'Create', sign: '+' },
  { action: 'update', heading: 'Update', sign: '!' },
  { action: 'delete', heading: 'Delete', sign: '-' },
];

/** The names of the machines that are deleted and recreated. */
export function replacedIn({ machines }: Plan): Set<string> {
  const namesOf = (wanted: Change['action']): string[] =>
    machines.filter(({ action }) => action === wanted).map(({ name }) => name);
  const created = new Set(namesOf('create'));
  return new Set(namesOf('delete').filter((name) => created.has(name)));
}

export function isGivenBack({ action, isAdopted }: PlannedMachine): boolean {
  return action === 'delete' && isAdopted === true;
}

function sizeOf(machines: PlannedMachine[]): string {
  const cpus = sumOf(machines, ({ cpu }) => cpu);
  const memory = sumOf(machines, ({ memoryMiB }) => memoryMiB) * MIB;
  return `${plural(cpus, 'CPU')}, ${formatBytes(memory)} of memory`;
}

/** Such as "create 5 machines (10 CPUs, 20 GiB of memory)". */
export function summarizePlan(plan: Plan, wording?: Wording): string {
  const replaced = replacedIn(plan);
  const parts = SECTIONS.flatMap(({ action }) => {
    const affected = plan.machines.filter((machine) => {
      return machine.action === action && !replaced.has(machine.name) && !isGivenBack(machine);
    });
    if (affected.length === 0) return [];
    const machines = plural(affected.length, 'machine');
    if (action === 'create') return `create ${machines} (${sizeOf(affected)})`;
    return `${wording?.updateVerb ?? action} ${machines}`;
  });
  const givenBack = plan.machines.filter(isGivenBack);
  if (givenBack.length > 0) parts.push(`give back ${plural(givenBack.length, 'container')}`);
  if (replaced.size > 0) parts.push(`replace ${plural(replaced.size, 'machine')}`);
  return listInWords(parts) || `make ${plural(plan.changes.length, 'change')}`;
}

export function describeChange({ summary, effect }: Change): string {
  return effect ? `[${effect}] ${summary}` : summary;
}

const LONGEST_VALUE = 200;

function describeValue(value: unknown): string {
  if (value === undefined) return '(none)';
  const isPlain = typeof value === 'string' && /^[^\s\p{C}]+( [^\s\p{C}]+)*$/u.test(value);
  return isPlain ? value : JSON.stringify(value);
}

/** Omits the prefix that both values share, so that the difference stays visible. */
function shortened(text: string, other: string): string {
  if (text.length <= LONGEST_VALUE) return text;
  let shared = 0;
  while (shared < text.length && text[shared] === other[shared]) shared++;
  const start = Math.max(0, shared - LONGEST_VALUE / 4);
  const end = start + LONGEST_VALUE;
  return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
}

export function describeDetail({ key, from, to }: Detail): string {
  const [before, after] = [describeValue(from), describeValue(to)];
  return `${key}: ${shortened(before, after)} -> ${shortened(after, before)}`;
}

function outageOf({ drain, reboot }: Change): string {
  const wordsFor = (when: Change['drain']): string =>
    listInWords([...(drain === when ? ['drained'] : []), ...(reboot === when ? ['rebooted'] : [])]);
  const perhaps = wordsFor('if-needed');
  const parts = [wordsFor('yes'), perhaps && `${perhaps} if necessary`];
  return parts.filter(Boolean).join(', and ');
}

/** Such as "To be drained and rebooted: a, b". */
export function describeOutages({ changes }: Plan): string[] {
  const affected = changes.filter(({ drain, reboot }) => drain ?? reboot);
  return [...groupBy(affected, outageOf)].map(([words, group]) => {
    return `To be ${words}: ${[...new Set(group.map(({ target }) => target))].join(', ')}`;
  });
}

/** Formats a plan as plain text for a log. */
export function describePlan(
  plan: Plan,
  label: string,
  warnings: string[],
  wording?: Wording,
): string {
  const width = Math.max(0, ...plan.changes.map(({ target }) => target.length));
  const blocks = [[`Plan for ${label}`, `Slipway will ${summarizePlan(plan, wording)}.`]];
  if (warnings.length > 0) blocks.push(warnings.map((message) => `Warning: ${message}`));
  for (const { action, heading, sign } of SECTIONS) {
    const lines = plan.changes
      .filter((change) => change.action === action)
      .map((change) => `${sign} ${change.target.padEnd(width)}  ${describeChange(change)}`);
    if (lines.length > 0) blocks.push([heading, ...lines]);
  }
  const data = (plan.dataLoss ?? []).map(({ machine, summary }) => `- ${machine}  ${summary}`);
  if (data.length > 0) blocks.push(['Data that will also be deleted', ...data]);
  const oneLine = (line: string): string => printable(line).replace(/\s/g, ' ');
  return `${blocks.map((lines) => lines.map(oneLine).join('\n')).join('\n\n')}\n`;
}
