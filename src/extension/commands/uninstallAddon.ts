import { listRemovedAddons, uninstallAddon } from '../../operations/uninstallAddon';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { withActivity } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

export async function chooseAndUninstall(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label } = target;
  const names = await withActivity(services.log, `Reading the add-ons of ${label}`, (activity) =>
    listRemovedAddons({ session, spec: file.spec }, activity),
  );
  if (names.length === 0) {
    throw new SlipwayError(`${label} has no add-on that Slipway can uninstall.`, {
      hint: 'Remove the add-on from the spec first.',
    });
  }
  const choices = names.map((name) => ({ label: name, value: name }));
  const name = await choose(
    'Uninstall Add-on',
    'Choose an add-on. You will review the plan next.',
    choices,
  );
  await propose(services, target, uninstallAddon(name));
}
