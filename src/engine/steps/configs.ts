/** Runs the config checks that a plan cannot, before any step depends on the configs. */
import { SlipwayError } from '../../support/errors';
import type { StepKey } from '../model/stepKey';
import type { ToolDownload } from '../observe/addons';
import { getsConfig } from '../observe/configs';
import { holdsSecrets, stageOf, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { embeddedSecrets } from '../model/secrets';
import { vmSystemOf } from './bootMedia';
import { LOGINS_STEP, toolKeys, machineKey, removalKey } from './stepOf';

/** The check that the plan skipped because its program was not downloaded yet. */
function deferredCheckSteps(
  { cluster, distribution }: ClusterScope,
  desiredMachines: DesiredMachine[],
  downloads: ToolDownload[],
): Step[] {
  const tools = distribution.tools?.(cluster) ?? [];
  const isDeferred = downloads.some(({ need }) => tools.some(({ name }) => name === need.name));
  // With a bootstrap machine, the configs are already generated before any change.
  if (!isDeferred || !distribution.checkConfigs || distribution.bootstrapMachine) return [];
  const check: Step = {
    key: { kind: 'check-configs' },
    title: "Check the machines' configs",
    after: [LOGINS_STEP, ...toolKeys(tools)],
    secrets: embeddedSecrets(cluster.spec),
    async run(context, activity) {
      const spec = await context.reveal(cluster.spec, activity);
      const machines = desiredMachines.map(({ machine }) => machine);
      const problems = await distribution.checkConfigs?.(
        { ...cluster, spec },
        machines,
        context.links.workstation,
        activity,
      );
      if (!problems?.length) return;
      throw new SlipwayError(problems.map(({ message }) => message).join('\n'), {
        hint: 'Nothing was changed. Correct the spec, then apply again.',
      });
    },
  };
  return [check];
}

/** Runs only in an apply, because a config may need a Talos Image Factory entry or the like. */
function generateConfigStep(scope: ClusterScope, desired: DesiredMachine): Step {
  return {
    key: machineKey('generate-config', desired),
    title: 'Generate the config',
    machine: desired.machine.name,
    queue: { name: 'configs', width: 4 },
    async run(context, activity) {
      const bootInputs = await context.bootInputs(scope.cluster.spec, activity);
      await vmSystemOf(desired).makeBootMedia(bootInputs);
    },
  };
}

/** The step that drains this machine's node, or the node that this machine replaces. */
export function drainKey({ toRemove }: ClusterScope, desired: DesiredMachine): StepKey | undefined {
  if (stageOf(desired) !== 'created') return machineKey('update-node', desired);
  const replaced = toRemove.find(({ record }) => record.name === desired.machine.name);
  return replaced && replaced.record.stage !== 'created'
    ? removalKey('remove-node', replaced)
    : undefined;
}

export function configCheckSteps(scope: ClusterScope, downloads: ToolDownload[]): Step[] {
  const { cluster, distribution } = scope;
  const desiredMachines = scope.desiredMachines.filter((desired) =>
    getsConfig(cluster, distribution, desired),
  );
  if (desiredMachines.length === 0) return [];
  const inUse = desiredMachines.filter((one) => holdsSecrets(one) && drainKey(scope, one));
  return [
    ...deferredCheckSteps(scope, desiredMachines, downloads),
    ...inUse.map((desired) => generateConfigStep(scope, desired)),
  ];
}
