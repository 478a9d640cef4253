import { readKubeconfigFile } from '../../kubernetes/kubeconfig/access';
import { mergeKubeconfig, type MergeResult } from '../../kubernetes/kubeconfig/merge';
import { mergeClusterKubeconfig, type MergeChoices } from '../../operations/kubeconfig/cluster';
import { identityOf } from '../../spec/identity';
import type { Invocation } from '../action';
import { describeMerge } from '../mergeOutput';
import { loadSpec } from '../specFile';
import { print, printJson } from '../terminal';

function report(result: MergeResult, { options }: Invocation<MergeChoices>): void {
  if (options.json) printJson(result);
  else print(describeMerge(result));
}

export async function kubeconfigGet(invocation: Invocation<MergeChoices>): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const { options, activity, connect } = invocation;
  report(
    await mergeClusterKubeconfig(connect(), identityOf(file.spec), options, activity),
    invocation,
  );
  return true;
}

export async function kubeconfigMerge(
  invocation: Invocation<MergeChoices & { name: string; server?: string }>,
): Promise<void> {
  const [path = ''] = invocation.args;
  const { name, server, separateFile, switchContext } = invocation.options;
  const access = await readKubeconfigFile(path);
  const result = await mergeKubeconfig({
    name,
    access,
    server,
    separateFile,
    switchContext,
    env: process.env,
    signal: invocation.signal,
  });
  report(result, invocation);
}
