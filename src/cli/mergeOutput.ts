import type { MergeResult } from '../kubernetes/kubeconfig/merge';

export function describeMerge(result: MergeResult): string {
  const { file, context, outcome, current } = result;
  if (result.separateFile) return `Try: kubectl --kubeconfig "${file}" get nodes`;
  const verbs = {
    added: 'was added to',
    updated: 'was refreshed in',
    unchanged: 'is up to date in',
  };
  const selection = current ? '' : ` --context ${context}`;
  return `The context ${context} ${verbs[outcome]} ${file}. Try: kubectl${selection} get nodes`;
}
