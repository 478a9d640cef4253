import { replace, replaceableMachines } from '../../operations/replace';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import { nodeOf } from '../inventory/nodes';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

async function chooseMachine({ session, file, label }: Target): Promise<string> {
  const machines = await withProgress(`Finding the machines of ${label}`, ({ signal }) => {
    return replaceableMachines(session, file.spec, signal);
  });
  if (machines.length === 0) {
    throw new SlipwayError(`${label} has no machine to replace.`, {
      hint: '"Proxmox: Provision Cluster" makes those that are missing.',
    });
  }
  const choices = machines.map(({ name, role, host }) => {
    return { label: name, description: `${role.replace('-', ' ')} on ${host}`, value: name };
  });
  return choose('Replace Machine', 'Choose a machine. Its plan comes next.', choices);
}

export async function replaceMachine(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const given = nodeOf('guest', argument)?.member?.machine.record?.name;
  const machine = given ?? (await chooseMachine(target));
  await propose(services, target, replace(machine));
}
