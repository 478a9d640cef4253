/** A step names only its inputs and its machine's earlier steps. `schedule/` orders the rest. */
import type { MachineRecord } from '../../machines/record';
import type { ToolNeed } from '../../tools/toolbox';
import type { ObservedMachine, ClusterScope } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepKey, MachineStepKind, RemovalStepKind } from '../model/stepKey';

/** Reads the SSH key and the secrets, before the first change. */
export const LOGINS_STEP: StepKey = { kind: 'logins' };
/** Once this step is done, the distribution's installer has accepted the settings. */
export const INSTALLER_STEP: StepKey = { kind: 'installer' };

export function machineKey(kind: MachineStepKind, { record }: { record: MachineRecord }): StepKey {
  return { kind, target: record.name };
}

export function removalKey(kind: RemovalStepKind, { ref }: ObservedMachine): StepKey {
  return { kind, target: ref.vmid };
}

/** A step of one machine, which comes after other steps of the same machine. */
export function stepOf(
  machine: { record: MachineRecord },
  kind: MachineStepKind,
  title: string,
  { needs = [], after = [] }: { needs?: MachineStepKind[]; after?: MachineStepKind[] },
  run: Step['run'],
): Step {
  return {
    key: machineKey(kind, machine),
    title,
    machine: machine.record.name,
    needs: needs.map((earlier) => machineKey(earlier, machine)),
    after: after.map((earlier) => machineKey(earlier, machine)),
    run,
  };
}

export function withInputs(step: Step, inputs: StepKey[]): Step {
  return { ...step, after: [...(step.after ?? []), ...inputs] };
}

/** The steps that download these programs if this computer lacks them. */
export function toolKeys(needs: ToolNeed[]): StepKey[] {
  return needs.map(({ name }) => ({ kind: 'tool', target: name }));
}

export function distributionToolKeys({ cluster, distribution }: ClusterScope): StepKey[] {
  return toolKeys(distribution.tools?.(cluster) ?? []);
}

export function machineKeys(
  kind: MachineStepKind,
  machines: { record: MachineRecord }[],
): StepKey[] {
  return machines.map((machine) => machineKey(kind, machine));
}
