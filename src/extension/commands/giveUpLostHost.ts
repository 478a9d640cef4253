import { applyWith } from '../../operations/apply';
import { offlineHostsOf } from '../../operations/offlineHosts';
import { SlipwayError } from '../../support/errors';
import { listInWords, plural } from '../../support/format';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

export async function giveUpLostHost(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label } = target;
  const offline = await withProgress(`Finding the offline hosts of ${label}`, ({ signal }) => {
    return offlineHostsOf(session, file.spec, signal);
  });
  if (offline.length === 0) throw new SlipwayError(`No machine of ${label} is on an offline host.`);
  const hosts = offline.map(({ host }) => host);
  const choices = [
    ...offline.map(({ host, guests }) => ({
      label: host,
      description: plural(guests, 'machine'),
      value: [host],
    })),
    ...(hosts.length > 1 ? [{ label: listInWords(hosts), value: hosts }] : []),
  ];
  const lostHosts = await choose(
    'Give Up Lost Host',
    'Choose a host that is not coming back. Its plan comes next.',
    choices,
  );
  await propose(services, target, applyWith({ lostHosts }));
}
