/** What a plan could not know of the machines' configs is found out before anything depends on it. */
import { SlipwayError } from '../../support/errors';
import { afterClusterStarts } from '../dayTwo/health';
import { leaveStepId } from '../dayTwo/removal';
import type { ToolDownload } from '../observe/addons';
import { getsConfig } from '../observe/configs';
import { holdsSecrets, stageOf, type Blueprint, type Member } from '../plan/members';
import type { Step, Work } from '../plan/types';
import { vmSystemOf } from './bootMedia';
import { alsoAfter, LOGINS_STEP, stepId, toolStepIds } from './stepOf';

const CHECK_STEP = 'check-configs';

/** The check that the plan left out, since the program had yet to be downloaded. */
function withDeferredCheck(
  { cluster, distribution }: Blueprint,
  members: Member[],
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
      const machines = members.map(({ machine }) => machine);
      const problems = await distribution.checkConfigs?.(
        cluster,
        machines,
        links.computer,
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
function drainingStepId({ leavers }: Blueprint, member: Member): string | undefined {
  if (stageOf(member) !== 'created') return stepId('roll', member);
  const replaced = leavers.find(({ record }) => record.name === member.machine.name);
  return replaced && replaced.record.stage !== 'created' ? leaveStepId(replaced) : undefined;
}

/** A config needs more than a plan may ask for, such as an entry at the Talos Image Factory. */
function trialStep(blueprint: Blueprint, member: Member): Step {
  return {
    id: `config:${member.machine.name}`,
    title: 'Generate its config',
    machine: member.machine.name,
    after: afterClusterStarts(blueprint),
    queue: { name: 'configs', width: 4 },
    async run(context, activity) {
      const supplies = await context.supplies(blueprint.cluster.spec, activity);
      await vmSystemOf(member).makeBootMedia(supplies);
    },
  };
}

function withTrials(blueprint: Blueprint, members: Member[], steps: Step[]): Step[] {
  const inUse = members.filter((one) => holdsSecrets(one) && drainingStepId(blueprint, one));
  const trials = inUse.map((member) => trialStep(blueprint, member));
  const draining = inUse.map((member) => drainingStepId(blueprint, member));
  const waiting = steps.map((step) =>
    draining.includes(step.id) ? alsoAfter(step, ...trials.map(({ id }) => id)) : step,
  );
  return [...trials, ...waiting];
}

export function withConfigChecks(
  blueprint: Blueprint,
  downloads: ToolDownload[],
  work: Work,
): Work {
  const { cluster, distribution } = blueprint;
  const members = blueprint.members.filter((member) => getsConfig(cluster, distribution, member));
  if (members.length === 0) return work;
  const steps = withTrials(blueprint, members, work.steps);
  return { ...work, steps: withDeferredCheck(blueprint, members, downloads, steps) };
}
