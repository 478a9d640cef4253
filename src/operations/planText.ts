import type { Change, Plan, PlannedMachine } from '../engine/model/plan';
import { sumOf } from '../support/collections';
import { formatBytes, listInWords, MIB, plural } from '../support/format';
import { printable } from '../support/lines';
import type { Wording } from './operation';

/** Deletions stand apart, at the end. The signs are those that a diff is coloured by. */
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
      return machine.action === action && !replaced.has(machine.name);
    });
    if (affected.length === 0) return [];
    const machines = plural(affected.length, 'machine');
    if (action === 'create') return `create ${machines} (${sizeOf(affected)})`;
    return `${wording?.updateVerb ?? action} ${machines}`;
  });
  if (replaced.size > 0) parts.push(`replace ${plural(replaced.size, 'machine')}`);
  return listInWords(parts) || `make ${plural(plan.changes.length, 'change')}`;
}

export function describeChange({ summary, effect }: Change): string {
  return effect ? `[${effect}] ${summary}` : summary;
}

/** For a log. */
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
  if (data.length > 0) blocks.push(['Data that is deleted too', ...data]);
  const oneLine = (line: string): string => printable(line).replace(/\s/g, ' ');
  return `${blocks.map((lines) => lines.map(oneLine).join('\n')).join('\n\n')}\n`;
}
