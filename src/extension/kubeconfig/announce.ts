/** Reports the result of a merge, and offers follow-up actions. */
import { editedParts } from '../../kubernetes/kubeconfig/edits';
import { switchContext } from '../../kubernetes/kubeconfig/merge';
import type { CheckedMerge } from '../../operations/kubeconfig/guest';
import { listInWords } from '../../support/format';
import type { Services } from '../services';
import { showKubectlTerminal } from '../terminals/kubectl';
import type { Offer } from '../ui/commands';
import { inform, warn } from '../ui/messages';
import { fileOf, rememberMerges, type Merge } from './undo';

const OUTCOMES: Record<CheckedMerge['outcome'], string> = {
  added: 'was added to',
  updated: 'was refreshed in',
  unchanged: 'is up to date in',
};

function describe(merge: Merge): string {
  const { context, outcome, keptEdits, problem } = merge.result;
  const verb = keptEdits && outcome === 'unchanged' ? 'was left unchanged in' : OUTCOMES[outcome];
  const sentences = [
    `The context ${context} ${verb} ${fileOf(merge)}.`,
    keptEdits && `Slipway kept your own ${listInWords(editedParts(keptEdits))}.`,
    problem && `The Kubernetes API did not respond. ${problem}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function undoOffers(services: Services, merges: Merge[]): Offer[] {
  const run = rememberMerges(services, merges);
  return run ? [{ title: 'Undo', run }] : [];
}

/** `lead` holds the sentences that come first. */
export function announceMerge(services: Services, merge: Merge, lead: string[] = []): void {
  const { log, storageFolder } = services;
  const { result, env, connection, review } = merge;
  const { context, problem } = result;
  const terminal: Offer = {
    title: 'Open Terminal',
    run: () => showKubectlTerminal(storageFolder, connection, result),
  };
  const undoing = undoOffers(services, [merge]);
  const switching: Offer = {
    title: 'Switch Context',
    async run() {
      await switchContext(context, env);
      inform(log, `kubectl now uses ${context}.`, [terminal, ...undoing]);
    },
  };
  // kubectl does not read a separate file by itself.
  const canSwitch = !result.current && !result.separateFile;
  const reviewing = result.keptEdits && review ? [{ title: 'Review Edits', run: review }] : [];
  const offers = [terminal, ...(canSwitch ? [switching] : []), ...reviewing, ...undoing];
  (problem ? warn : inform)(log, [...lead, describe(merge)].join(' '), offers);
}

/** One notification for all, since VS Code shows only a few at a time. */
export function announceMerges(services: Services, merges: Merge[], failures: string[]): void {
  const [only, ...others] = merges;
  if (only && others.length + failures.length === 0) return announceMerge(services, only);
  const isFaulty = failures.length > 0 || merges.some(({ result }) => result.problem);
  // VS Code truncates a long message, but the log has the full text.
  const text = [...failures, ...merges.map(describe)].join(' ');
  (isFaulty ? warn : inform)(services.log, text, undoOffers(services, merges));
}
