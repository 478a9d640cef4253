import { listDataLoss, requireConsent } from '../engine/plan/dataLoss';
import type { Change, Plan } from '../engine/plan/types';
import { hasErrors } from '../engine/problems';
import { UsageError, type Invocation } from './action';
import { problemsJson, tellProblems, type SpecFile } from './specFile';
import { ask, isInteractive, print, printJson, table, tell } from './terminal';
import type { LocatedProblem } from '../spec/model';
import { CancelledError } from '../support/errors';
import { printable } from '../support/lines';

const SIGNS: Record<Change['action'], string> = { create: '+', update: '~', delete: '-' };

function problemsOf(file: SpecFile, plan: Plan): LocatedProblem[] {
  const problems = [...file.problems, ...plan.problems.map((problem) => file.locate(problem))];
  return problems.sort((a, b) => a.line - b.line);
}

export function planJson(file: SpecFile, plan: Plan): object {
  const { changes, notes, setup, endpoint, dataLoss = [], skipped = [] } = plan;
  return {
    endpoint,
    problems: problemsJson(problemsOf(file, plan)),
    changes,
    ...(dataLoss.length > 0 ? { dataLoss } : {}),
    ...(skipped.length > 0 ? { skipped } : {}),
    ...(notes.length > 0 ? { notes } : {}),
    ...(setup ? { setup } : {}),
  };
}

function describeChanges({ changes, cluster, notes, endpoint, dataLoss = [] }: Plan): string {
  const where = endpoint ? [`Proxmox: ${endpoint}`] : [];
  if (changes.length === 0) return [...where, `No changes for ${cluster}.`, ...notes].join('\n');
  // Deletions stand apart, at the end.
  const ordered = changes.toSorted(
    (a, b) => Number(a.action === 'delete') - Number(b.action === 'delete'),
  );
  const rows = ordered.map(({ action, target, summary, effect }) => [
    ` ${SIGNS[action]}`,
    target,
    effect ? `[${effect}] ${summary}` : summary,
  ]);
  const plan = [...where, `Plan for ${cluster}:`, table(rows)].join('\n');
  const data = `This data is deleted too, which takes --delete-data:\n${listDataLoss(dataLoss)}`;
  return printable([plan, ...(dataLoss.length > 0 ? [data] : []), ...notes].join('\n\n'));
}

function describeSetup({ setup = [] }: Plan): string[] {
  return setup.map(({ title, text }) => `# ${title}\n${text}`);
}

/** Shows a plan, and tells whether it can be run. */
export function showPlan(file: SpecFile, plan: Plan, { options }: Invocation): boolean {
  for (const text of describeSetup(plan)) (options.json ? tell : print)(text);
  tellProblems(file.path, problemsOf(file, plan));
  if (hasErrors(plan.problems)) {
    tell('Nothing was changed.');
    if (options.json) printJson(planJson(file, plan));
    return false;
  }
  (options.json ? tell : print)(describeChanges(plan));
  return true;
}

export async function confirmPlan(
  plan: Plan,
  { options, signal }: Invocation<{ deleteData?: boolean }>,
): Promise<void> {
  requireConsent(plan, options.deleteData);
  if (options.yes || plan.changes.length === 0) return;
  if (!isInteractive()) {
    throw new UsageError(
      'Nothing was changed, since there is no terminal to confirm the plan on.',
      {
        hint: 'Add --yes to run it unattended.',
      },
    );
  }
  const deletesMachines = plan.machines.some((machine) => machine.action === 'delete');
  const isConfirmed = deletesMachines
    ? (await ask(`This cannot be undone. Type "${plan.cluster}" to delete: `, signal)) ===
      plan.cluster
    : /^y(es)?$/i.test(await ask('Go ahead? [y/N] ', signal));
  if (!isConfirmed) throw new CancelledError();
}
