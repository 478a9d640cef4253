import { applyWith } from '../../operations/apply';
import { drainHost as drain } from '../../operations/host/drain';
import { hostsOf } from '../../operations/host/list';
import { restoreHost as restore } from '../../operations/host/restore';
import { SlipwayError } from '../../support/errors';
import { listInWords, plural } from '../../support/format';
import { findTarget } from '../editor/target';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';
import { choose, type Choice } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

async function findHosts(
  { session, file, label }: Target,
  kind: 'inUse' | 'drained' | 'offline',
  whenNone: string,
): Promise<Choice<string>[]> {
  const hosts = await withProgress(`Finding the hosts of ${label}`, ({ signal }) => {
    return hostsOf(session, file.spec, signal);
  });
  if (hosts[kind].length === 0) throw new SlipwayError(whenNone);
  return hosts[kind].map(({ host, machines }) => {
    return { label: host, description: plural(machines, 'machine'), value: host };
  });
}

export async function drainHost(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const hosts = await findHosts(
    target,
    'inUse',
    `${target.label} has no machine on an online host.`,
  );
  const host = await choose('Drain Host', 'Choose a host. You will review the plan next.', hosts);
  await propose(services, target, drain(host));
}

export async function restoreHost(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const hosts = await findHosts(
    target,
    'drained',
    `No online host is drained for ${target.label}.`,
  );
  const host = await choose('Restore Host', 'Choose a host. You will review the plan next.', hosts);
  await propose(services, target, restore(host));
}

export async function giveUpLostHost(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const hosts = await findHosts(
    target,
    'offline',
    `No machine of ${target.label} is on an offline host.`,
  );
  const all = hosts.map(({ value }) => value);
  const choices = [
    ...hosts.map((choice) => ({ ...choice, value: [choice.value] })),
    ...(all.length > 1 ? [{ label: listInWords(all), value: all }] : []),
  ];
  const question = 'Choose a host that is permanently lost. You will review the plan next.';
  const lostHosts = await choose('Give Up Lost Host', question, choices);
  await propose(services, target, applyWith({ lostHosts }));
}
