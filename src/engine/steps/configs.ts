/** What a plan could not know of the machines' configs is found out before anything depends on it. */
import { SlipwayError } from '../../support/errors';
import { afterClusterStarts } from '../dayTwo/health';
import { leaveStepId } from '../dayTwo/removal';
import type { ToolDownload } from '../observe/addons';
import { getsConfig } from '../observe/configs';
import { holdsSecrets, stageOf, type ClusterScope, type DesiredMachine } from '../plan/members';
import type { Step, Work } from '../plan/types';
import { vmSystemOf } from './bootMedia';
import { alsoAfter, LOGINS_STEP, stepId, toolStepIds } from './stepOf';

const CHECK_STEP = 'check-configs';

/** The check that the plan left out, since the program had yet to be downloaded. */
function withDeferredCheck(
  { cluster, distribution }: ClusterScope,
  desiredMachines: DesiredMachine[],
  downloads: ToolDownload[],
  steps: Step[],
): Step[] {
  const tools = toolStepIds(distribution.tools?.(cluster) ?? []);
  const isDeferred = toolStepIds(downloads.map(({ need }) => need)).some((id) =>
    tools.includes(id),
  );
  // A bootstrap machine's configs are generated before every change already.
  if (!isDeferred || !distribution.checkConfigs || distribution.bootstrapMachine) return steps;
  const check: Step = {
    id: CHECK_STEP,
    title: "Check the machines' configs",
    after: [LOGINS_STEP, ...tools],
    async run({ links }, activity) {
      const machines = desiredMachines.map(({ machine }) => machine);
      const problems = await distribution.checkConfigs?.(
        cluster,
        machines,
        links.workstation,
        activity,
      );
      if (!problems?.length) return;
      throw new SlipwayError(problems.map(({ message }) => message).join('\n'), {
        hint: 'Nothing was changed. Correct the spec, then apply again.',
      });
    },
  };
  const waiting = steps.map((step) =>
    check.after.includes(step.id) ? step : alsoAfter(step, CHECK_STEP),
  );
  return [check, ...waiting];
}

/** The step that drains the node which this machine is, or takes over from. */
function drainingStepId({ toRemove }: ClusterScope, desired: DesiredMachine): string | undefined {
  if (stageOf(desired) !== 'created') return stepId('roll', desired);
  const replaced = toRemove.find(({ record }) => record.name === desired.machine.name);
  return replaced && replaced.record.stage !== 'created' ? leaveStepId(replaced) : undefined;
}

/** A config needs more than a plan may ask for, such as an entry at the Talos Image Factory. */
function trialStep(scope: ClusterScope, desired: DesiredMachine): Step {
  return {
    id: `config:${desired.machine.name}`,
    title: 'Generate its config',
    machine: desired.machine.name,
    after: afterClusterStarts(scope),
    queue: { name: 'configs', width: 4 },
    async run(context, activity) {
      const bootInputs = await context.bootInputs(scope.cluster.spec, activity);
      await vmSystemOf(desired).makeBootMedia(bootInputs);
    },
  };
}

function withTrials(scope: ClusterScope, desiredMachines: DesiredMachine[], steps: Step[]): Step[] {
  const inUse = desiredMachines.filter((one) => holdsSecrets(one) && drainingStepId(scope, one));
  const trials = inUse.map((desired) => trialStep(scope, desired));
  const draining = inUse.map((desired) => drainingStepId(scope, desired));
  const waiting = steps.map((step) =>
    draining.includes(step.id) ? alsoAfter(step, ...trials.map(({ id }) => id)) : step,
  );
  return [...trials, ...waiting];
}

export function withConfigChecks(scope: ClusterScope, downloads: ToolDownload[], work: Work): Work {
  const { cluster, distribution } = scope;
  const desiredMachines = scope.desiredMachines.filter((desired) =>
    getsConfig(cluster, distribution, desired),
  );
  if (desiredMachines.length === 0) return work;
  const steps = withTrials(scope, desiredMachines, work.steps);
  return { ...work, steps: withDeferredCheck(scope, desiredMachines, downloads, steps) };
}
