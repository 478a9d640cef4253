import { adopt } from '../../operations/adopt';
import { adoptableGuests } from '../../operations/adoption/plan';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { withActivity } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

export async function adoptMachine(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label } = target;
  const guests = await withActivity(services.log, `Looking for copies of ${label}`, (activity) => {
    return adoptableGuests(session, file.spec, activity);
  });
  if (guests.length === 0) {
    throw new SlipwayError(`No guest is a copy of a machine that ${label} has lost.`, {
      hint: 'Restore its backup in Proxmox, and delete the original if that is still there.',
    });
  }
  const choices = guests.map(({ name, vmid, host }) => ({
    label: name,
    description: `guest ${vmid} on ${host}`,
    value: { machine: name, vmid },
  }));
  const chosen = await choose('Adopt Machine', 'Choose a restored guest', choices);
  await propose(services, target, adopt(chosen.machine, chosen.vmid));
}
