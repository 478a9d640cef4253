/** Sorts a plan's changes into destructive changes and the rest. */
import type { Change } from '../../engine/model/plan';
import { describeDetail, isGivenBack, replacedIn } from '../../operations/planText';
import type { Proposal } from '../runs/clusterJob';
import type { ChangeView, PlanView } from './protocol';

const { compare } = new Intl.Collator('en', { numeric: true });

type Lists = Pick<PlanView, 'replacements' | 'deletions' | 'givenBack' | 'changes' | 'warnings'>;

function viewOf({ action, effect, target, summary, details }: Change): ChangeView {
  return { mark: effect ?? action, target, summary, details: details?.map(describeDetail) };
}

export function changeViews({ plan, warnings }: Proposal): Lists {
  const replaced = replacedIn(plan);
  const pictured = new Set(plan.machines.map(({ name }) => name));
  const replacements = plan.changes.filter(({ target }) => replaced.has(target));
  const rest = plan.changes.filter(({ target }) => !replaced.has(target));
  const updates = rest.filter(({ action }) => action === 'update');
  const adopted = new Set(plan.machines.filter(isGivenBack).map(({ name }) => name));
  const removals = rest.filter(({ action }) => action === 'delete');
  const additions = rest
    .filter(({ action, target }) => action === 'create' && !pictured.has(target))
    .sort((a, b) => compare(a.target, b.target));
  // A plan without changes has no change list, so these remain warnings.
  const later =
    plan.changes.length > 0 ? plan.problems.filter(({ code }) => code === 'new-machines-only') : [];
  return {
    replacements: [...replaced].flatMap((name) => {
      const own = replacements.filter(({ target }) => target === name);
      const isLoss = ({ action }: Change): number => Number(action === 'delete');
      return own.sort((a, b) => isLoss(b) - isLoss(a)).map(viewOf);
    }),
    deletions: removals.filter(({ target }) => !adopted.has(target)).map(viewOf),
    givenBack: removals
      .filter(({ target }) => adopted.has(target))
      .map((change) => ({ ...viewOf(change), mark: 'give-back' })),
    changes: [
      ...[...updates, ...additions].map(viewOf),
      ...later.map(({ detail = '' }): ChangeView => ({ mark: 'later', summary: detail })),
    ],
    warnings: warnings.filter((text) => !later.some(({ message }) => message === text)),
  };
}
