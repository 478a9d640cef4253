import { adopt } from '../../operations/adopt';
import { adoptableContainers, adoptableGuests } from '../../operations/adoption/plan';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { withActivity } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

const TITLE = 'Adopt Machine';

async function chooseNode(machines: string[]): Promise<string> {
  const [only, ...others] = machines;
  if (only && others.length === 0) return only;
  const choices = machines.map((name) => ({ label: name, value: name }));
  return choose(TITLE, 'Choose which machine in the spec this guest becomes', choices);
}

export async function adoptMachine(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label } = target;
  const [copies, foreign] = await withActivity(
    services.log,
    `Looking for guests that ${label} can adopt`,
    (activity) =>
      Promise.all([
        adoptableGuests(session, file.spec, activity),
        adoptableContainers(session, file.spec, activity),
      ]),
  );
  const containers = foreign.machines.length > 0 ? foreign.containers : [];
  const choices = [
    ...copies.map(({ name, vmid, host }) => ({
      label: name,
      description: `guest ${vmid} on ${host}`,
      value: { vmid, machines: [name] },
    })),
    ...containers
      .filter(({ vmid }) => !copies.some((copy) => copy.vmid === vmid))
      .map(({ name, vmid, host }) => ({
        label: name,
        description: `your container ${vmid} on ${host}`,
        value: { vmid, machines: foreign.machines },
      })),
  ];
  if (choices.length === 0) {
    throw new SlipwayError(`There is no guest that ${label} can adopt.`, {
      hint: 'To recover a lost machine, restore its backup in Proxmox. To use your own container as a node, first add a machine with `type: lxc` to the spec.',
    });
  }
  const { vmid, machines } = await choose(
    TITLE,
    'Choose a guest. You will review the plan next.',
    choices,
  );
  await propose(services, target, adopt(await chooseNode(machines), vmid));
}
