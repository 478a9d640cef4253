import { editedParts } from '../kubernetes/kubeconfig/edits';
import type { MergeResult } from '../kubernetes/kubeconfig/merge';
import type { Activity } from '../support/activity';
import { listInWords } from '../support/format';
import { printable } from '../support/lines';

/** `remedy` starts a sentence, such as "Run this command again with --yes". */
export function warnOfKeptEdits(result: MergeResult, activity: Activity, remedy: string): void {
  if (!result.keptEdits) return;
  const parts = listInWords(editedParts(result.keptEdits));
  const text = `The context ${result.context} keeps your own ${parts}. ${remedy} to use the cluster's values instead.`;
  activity.warn(printable(text));
}

export function describeMerge(result: MergeResult): string {
  const { file, context, outcome, current } = result;
  if (result.separateFile) return `Try: kubectl --kubeconfig "${file}" get nodes`;
  const verbs = {
    added: 'was added to',
    updated: 'was refreshed in',
    unchanged: result.keptEdits ? 'was left unchanged in' : 'is up to date in',
  };
  const selection = current ? '' : ` --context ${context}`;
  return `The context ${context} ${verbs[outcome]} ${file}. Try: kubectl${selection} get nodes`;
}
