/** Says what a merge did, and offers what can follow it. */
import { switchContext } from '../../kubernetes/kubeconfig/merge';
import type { Environment } from '../../machines/access/settings';
import type { CheckedMerge } from '../../operations/kubeconfig/guest';
import { listInWords } from '../../support/format';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { showKubectlTerminal } from '../terminals/kubectl';
import type { Offer } from '../ui/commands';
import { inform, warn } from '../ui/messages';

export interface Merge {
  result: CheckedMerge;
  /** Where `KUBECONFIG` was looked up. */
  env: Environment;
  /** Absent for a file. */
  connection?: Connection;
}

const OUTCOMES: Record<CheckedMerge['outcome'], string> = {
  added: 'was added to',
  updated: 'was refreshed in',
  unchanged: 'is up to date in',
};

function fileOf({ result, connection }: Merge): string {
  return connection?.simulated ? "the demo's own kubeconfig" : result.file;
}

async function undo({ log }: Services, merge: Merge): Promise<void> {
  const { kept } = await merge.result.undo();
  const text = `The merge of ${merge.result.context} into ${fileOf(merge)} was undone`;
  if (kept.length === 0) inform(log, `${text}.`);
  else warn(log, `${text}, except for what has been changed or used since: ${listInWords(kept)}.`);
}

/** `lead` holds the sentences that come first. */
export function announceMerge(services: Services, merge: Merge, lead: string[] = []): void {
  const { log, storageFolder } = services;
  const { result, env, connection } = merge;
  const { context, outcome, problem } = result;
  const terminal: Offer = {
    title: 'Open Terminal',
    run: () => showKubectlTerminal(storageFolder, connection, result),
  };
  const undoing: Offer[] =
    outcome === 'unchanged' ? [] : [{ title: 'Undo', run: () => undo(services, merge) }];
  const switching: Offer = {
    title: 'Switch Context',
    async run() {
      await switchContext(context, env);
      inform(log, `kubectl now uses ${context}.`, [terminal, ...undoing]);
    },
  };
  // kubectl does not read a separate file by itself.
  const canSwitch = !result.current && !result.separateFile;
  const offers = [terminal, ...(canSwitch ? [switching] : []), ...undoing];
  const text = [...lead, `The context ${context} ${OUTCOMES[outcome]} ${fileOf(merge)}.`].join(' ');
  if (problem) warn(log, `${text} Its API did not answer. ${problem}`, offers);
  else inform(log, text, offers);
}
