/** Runs any operation, from its plan to its outcome. */
import type { Plan } from '../engine/model/plan';
import type { Session } from '../machines/access/session';
import {
  mergeClusterKubeconfig,
  removeClusterKubeconfig,
  type MergedKubeconfig,
} from '../operations/kubeconfig/cluster';
import { mergesKubeconfig, type Operation } from '../operations/operation';
import { clusterStatus } from '../operations/status/status';
import { webConsoleOf } from '../operations/webConsole';
import { identityOf } from '../spec/identity';
import { asSlipwayError, isCancellation, messageOf, SlipwayError } from '../support/errors';
import { printable } from '../support/lines';
import type { Invocation } from './action';
import { describeMerge, warnOfKeptEdits } from './mergeOutput';
import { confirmPlan, planJson, showPlan } from './planOutput';
import { runWithProgress } from './progress';
import { loadSpec, type SpecFile } from './specFile';
import { print, printJson } from './terminal';

export interface OperationOptions {
  merge?: boolean;
  allowDelete?: boolean;
  deleteData?: boolean;
  verbose?: boolean;
}

async function merge(
  session: Session,
  file: SpecFile,
  invocation: Invocation,
): Promise<MergedKubeconfig> {
  try {
    return await mergeClusterKubeconfig(session, identityOf(file.spec), {}, invocation.activity);
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { code, hint = '', evidence } = asSlipwayError(error);
    throw new SlipwayError(
      `The run on ${file.spec.name} succeeded, but its kubeconfig was not merged. ${messageOf(error)}`,
      {
        code,
        evidence,
        hint: `${hint} Then run \`slipway kubeconfig get ${file.path}\`.`.trim(),
      },
    );
  }
}

async function finish(
  operation: Operation,
  { session, file, plan }: { session: Session; file: SpecFile; plan: Plan },
  invocation: Invocation<OperationOptions>,
): Promise<boolean> {
  const { options, activity } = invocation;
  const { spec } = file;
  const merges = options.merge && mergesKubeconfig(operation, spec);
  const merged = merges ? await merge(session, file, invocation) : undefined;
  if (merged) warnOfKeptEdits(merged, activity, `Run \`slipway kubeconfig get ${file.path}\``);
  const removed = operation.removesKubeconfig
    ? await removeClusterKubeconfig(session, plan.cluster)
    : undefined;
  const webConsole = operation.appliesSpec ? webConsoleOf(spec) : undefined;
  const status = operation.appliesSpec
    ? await clusterStatus(session, identityOf(spec), { ...activity, status() {} })
    : undefined;
  const { isSuccess, report } = operation.outcome(plan, status);

  if (options.json) {
    const kubeconfig = merged ?? removed;
    printJson({ ...planJson(file, plan), state: status?.state, kubeconfig, webConsole });
    return isSuccess;
  }
  print(printable(report.join('\n')));
  if (merged) print(describeMerge(merged));
  if (removed) print(`Its context was removed from ${removed.file}.`);
  if (webConsole) {
    print(`Its web console is at ${webConsole.url}`);
    print(
      `Log in as ${webConsole.user}. \`slipway secrets password ${file.path}\` prints the password.`,
    );
  }
  return isSuccess;
}

/** Plans, shows, confirms, runs and reports. Returns false if it has reported a failure. */
export async function perform(
  operation: Operation,
  invocation: Invocation<OperationOptions>,
): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const session = invocation.connect();
  const target = { session, spec: file.spec, specFolder: file.folder };
  const plan = await operation.plan(target, invocation.activity);
  if (!showPlan(file, operation, plan, invocation)) return false;
  await confirmPlan(operation, plan, invocation);
  await runWithProgress(session, plan, file.folder, invocation);
  return finish(operation, { session, file, plan }, invocation);
}
