import { readKubeconfigFile } from '../../kubernetes/kubeconfig/access';
import { describeEdits } from '../../kubernetes/kubeconfig/edits';
import { mergeKubeconfig, type MergeResult } from '../../kubernetes/kubeconfig/merge';
import { mergeClusterKubeconfig, type MergeChoices } from '../../operations/kubeconfig/cluster';
import { identityOf } from '../../spec/identity';
import { printable } from '../../support/lines';
import type { Invocation } from '../action';
import { describeMerge, warnOfKeptEdits } from '../mergeOutput';
import { loadSpec } from '../specFile';
import { ask, isInteractive, print, printJson, tell } from '../terminal';

/** Without a terminal, the user's edits are kept unless `--yes` was given. */
function askingFirst({ options, signal }: Invocation): MergeChoices['mayReplace'] {
  return async (edits) => {
    if (!options.yes && !isInteractive()) return false;
    tell(
      printable(`Your kubeconfig has values that Slipway did not write.\n${describeEdits(edits)}`),
    );
    return options.yes ?? /^y(es)?$/i.test(await ask('Replace them? [y/N] ', signal));
  };
}

function report(result: MergeResult, { options, activity }: Invocation<MergeChoices>): void {
  warnOfKeptEdits(result, activity, 'Run this command again with --yes');
  if (options.json) printJson(result);
  else print(describeMerge(result));
}

export async function kubeconfigGet(invocation: Invocation<MergeChoices>): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const { options, activity, connect } = invocation;
  const choices = { ...options, mayReplace: askingFirst(invocation) };
  report(
    await mergeClusterKubeconfig(connect(), identityOf(file.spec), choices, activity),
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
    mayReplace: askingFirst(invocation),
    env: process.env,
    signal: invocation.signal,
  });
  report(result, invocation);
}
