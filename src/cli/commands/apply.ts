import { mergeClusterKubeconfig, type MergedKubeconfig } from '../../operations/kubeconfig/cluster';
import { identityOf } from '../../engine/observe/discovery';
import { applyOutcome } from '../../operations/outcome';
import type { Plan } from '../../engine/plan/types';
import { planCluster } from '../../operations/run';
import type { Session } from '../../engine/session';
import { clusterStatus } from '../../operations/status/status';
import { webConsoleOf } from '../../operations/webConsole';
import { isCancellation, messageOf, SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import type { Invocation } from '../action';
import { confirmPlan, planJson, showPlan } from '../planOutput';
import { runWithProgress } from '../progress';
import { loadSpec, type SpecFile } from '../specFile';
import { print, printJson } from '../terminal';
import { describeMerge } from './kubeconfig';

async function merge(
  session: Session,
  file: SpecFile,
  invocation: Invocation,
): Promise<MergedKubeconfig> {
  try {
    return await mergeClusterKubeconfig(session, identityOf(file.spec), {}, invocation.activity);
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { hint = '', evidence } = error instanceof SlipwayError ? error : new SlipwayError('');
    throw new SlipwayError(
      `${file.spec.name} is built, but its kubeconfig was not merged. ${messageOf(error)}`,
      {
        evidence,
        hint: `${hint} Then run \`slipway kubeconfig get ${file.path}\`.`.trim(),
      },
    );
  }
}

interface ApplyOptions {
  merge: boolean;
  allowDelete?: boolean;
  deleteData?: boolean;
  verbose?: boolean;
}

/** `--yes` alone is not consent to losing a machine that the command does not name. */
function requireLeaveToDelete(
  plan: Plan,
  options: Invocation<ApplyOptions>['options'],
  named?: string,
): void {
  const names = plan.machines
    .filter(({ action, name }) => action === 'delete' && name !== named)
    .map(({ name }) => name);
  if (!options.yes || options.allowDelete || names.length === 0) return;
  throw new SlipwayError(`Nothing was changed, since the plan deletes ${listInWords(names)}.`, {
    hint: 'Add --allow-delete to let an unattended run do that.',
  });
}

/** With a second argument, the machine of that name is replaced as well. */
export async function apply(invocation: Invocation<ApplyOptions>): Promise<boolean> {
  const [, replace] = invocation.args;
  const { options, activity } = invocation;
  const file = await loadSpec(invocation);
  if (!file) return false;
  const session = invocation.connect();
  const plan = await planCluster(session, file.spec, activity, file.folder, { replace });
  if (!showPlan(file, plan, invocation)) return false;
  requireLeaveToDelete(plan, options, replace);
  await confirmPlan(plan, invocation);
  await runWithProgress(session, plan, file.folder, invocation);
  const kubeconfig =
    options.merge && !file.spec.join ? await merge(session, file, invocation) : undefined;
  const webConsole = webConsoleOf(file.spec);
  const status = await clusterStatus(session, identityOf(file.spec), { ...activity, status() {} });
  const { isSuccess, headline, details } = applyOutcome(plan.cluster, status);

  if (options.json) {
    printJson({ ...planJson(file, plan), state: status.state, kubeconfig, webConsole });
    return isSuccess;
  }
  print(printable([headline, ...details].join('\n')));
  if (kubeconfig) print(describeMerge(kubeconfig));
  if (webConsole) {
    print(`Its web console is at ${webConsole.url}`);
    print(
      `Log in as ${webConsole.user}. \`slipway secrets password ${file.path}\` prints the password.`,
    );
  }
  return isSuccess;
}
