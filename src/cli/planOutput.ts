import type { Plan } from '../engine/model/plan';
import {
  confirmationOf,
  isConfirmedBy,
  requireConsent,
  type Confirmation,
} from '../operations/confirmation';
import { isRefused, problemsOf, type Operation } from '../operations/operation';
import { describeOutages, isGivenBack } from '../operations/planText';
import { CancelledError, SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { printable } from '../support/lines';
import { UsageError, type Invocation } from './action';
import { changeLines } from './changeLines';
import { problemsJson, tellProblems, type SpecFile } from './specFile';
import { ask, isInteractive, print, printJson, tell } from './terminal';

export function planJson(file: SpecFile, plan: Plan): object {
  const { changes, notes, setup, endpoint, dataLoss = [], skipped = [] } = plan;
  return {
    endpoint,
    problems: problemsJson(problemsOf(file, plan)),
    changes,
    foreignNodes: plan.foreignNodes,
    ...(dataLoss.length > 0 ? { dataLoss } : {}),
    ...(skipped.length > 0 ? { skipped } : {}),
    ...(notes.length > 0 ? { notes } : {}),
    ...(setup ? { setup } : {}),
  };
}

function describeChanges(planned: Plan, dataLoss?: string): string {
  const { changes, cluster, notes, endpoint } = planned;
  const where = endpoint ? [`Proxmox: ${endpoint}`] : [];
  if (changes.length === 0) return [...where, `No changes for ${cluster}.`, ...notes].join('\n');
  const plan = [...where, `Plan for ${cluster}:`, ...changeLines(changes)].join('\n');
  const outages = describeOutages(planned).join('\n');
  const data = `The plan also deletes this data, so it requires --delete-data:\n${dataLoss}`;
  return printable([plan, outages, dataLoss && data, ...notes].filter(Boolean).join('\n\n'));
}

function describeSetup({ setup = [] }: Plan): string[] {
  return setup.map(({ title, text }) => `# ${title}\n${text}`);
}

/** Shows a plan, and returns whether it can be run. */
export function showPlan(
  file: SpecFile,
  operation: Operation,
  plan: Plan,
  { options }: Invocation,
): boolean {
  for (const text of describeSetup(plan)) (options.json ? tell : print)(text);
  tellProblems(file.path, problemsOf(file, plan));
  if (isRefused(plan)) {
    tell('Nothing was changed.');
    if (options.json) printJson(planJson(file, plan));
    return false;
  }
  (options.json ? tell : print)(describeChanges(plan, confirmationOf(operation, plan).dataLoss));
  return true;
}

function namePrompt(
  { adopts, lostHosts, restores, machines }: Plan,
  { name, isReversible }: Confirmation,
): string {
  if (adopts) return `Type "${name}" to adopt that container: `;
  const doesMore =
    Boolean(lostHosts?.length) || restores !== undefined || machines.some(isGivenBack);
  const caution = isReversible ? '' : 'This cannot be undone. ';
  return `${caution}Type "${name}" to ${doesMore ? 'go ahead' : 'delete'}: `;
}

export async function confirmPlan(
  operation: Operation,
  plan: Plan,
  { options, signal }: Invocation<{ allowDelete?: boolean; deleteData?: boolean }>,
): Promise<void> {
  const confirmation = confirmationOf(operation, plan);
  const { question, unnamedDeletions } = confirmation;
  if (options.yes && !options.allowDelete && unnamedDeletions.length > 0) {
    const names = listInWords(unnamedDeletions);
    const verb = plan.machines.some(isGivenBack) ? 'removes' : 'deletes';
    throw new SlipwayError(`Nothing was changed, because the plan ${verb} ${names}.`, {
      code: 'deletion-not-allowed',
      hint: 'Add --allow-delete to allow that in an unattended run.',
    });
  }
  requireConsent(plan, options.deleteData);
  if (options.yes || question === 'none') return;
  if (!isInteractive()) {
    throw new UsageError(
      'Nothing was changed, because there is no terminal to ask for confirmation.',
      {
        hint: 'Add --yes to run unattended.',
      },
    );
  }
  const needsName = question === 'name';
  const prompt = needsName ? namePrompt(plan, confirmation) : 'Go ahead? [y/N] ';
  const answer = await ask(prompt, signal);
  const isConfirmed = needsName ? isConfirmedBy(confirmation, answer) : /^y(es)?$/i.test(answer);
  if (!isConfirmed) throw new CancelledError();
}
