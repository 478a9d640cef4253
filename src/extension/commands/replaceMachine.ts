import type { Operation } from '../../operations/operation';
import { replace, replaceableMachines, replaceOutdated } from '../../operations/replace';
import { groupBy } from '../../support/collections';
import { SlipwayError } from '../../support/errors';
import { plural } from '../../support/format';
import { findTarget } from '../editor/target';
import { nodeOf } from '../inventory/nodes';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

async function chooseReplacement({ session, file, label }: Target): Promise<Operation> {
  const machines = await withProgress(`Finding the machines of ${label}`, ({ signal }) => {
    return replaceableMachines(session, file.spec, signal);
  });
  if (machines.length === 0) {
    throw new SlipwayError(`${label} has no machine to replace.`, {
      hint: 'Run "Proxmox: Provision Cluster" to create missing machines.',
    });
  }
  const pools = [...groupBy(machines, ({ pool }) => pool)].filter(([, { length }]) => length > 1);
  const choices = [
    ...machines.map(({ name, role, host }) => {
      return {
        label: name,
        description: `${role.replace('-', ' ')} on ${host}`,
        value: replace(name),
      };
    }),
    ...pools.map(([pool, { length }]) => {
      return {
        label: `The pool ${pool}`,
        description: plural(length, 'machine'),
        value: replace(pool),
      };
    }),
    {
      label: 'Every outdated machine',
      description: 'machines that lack a setting that applies only to new machines',
      value: replaceOutdated,
    },
  ];
  return choose('Replace Machine', 'Choose a machine. You will review the plan next.', choices);
}

export async function replaceMachine(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const given = nodeOf('guest', argument)?.member?.machine.record?.name;
  await propose(services, target, given ? replace(given) : await chooseReplacement(target));
}
