/** The order in which a cluster stops and starts: nothing runs without what it depends on. */
import type { KubernetesApi } from '../../kubernetes/api';
import { awaitApi, awaitNode } from '../../kubernetes/waits';
import { onceReachable } from '../../machines/awaitShell';
import { shutDownMachine, startMachine } from '../../machines/power';
import { runsKubernetes } from '../../spec/defaults';
import type { Role } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { describeError, throwIfCancelled } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { fetchAccess } from '../clusterAccess';
import type { GuestLinks } from '../guestLinks';
import type { ObservedMachine } from '../observe/discovery';
import type { Step } from '../plan/types';
import { shutDownFromInside } from './shutdown';

/** Lower tiers start first and stop last. Control planes go together, as etcd needs most of them. */
const TIERS: Record<Role, number> = {
  database: 0,
  balancer: 0,
  bootstrap: 1,
  'control-plane': 1,
  worker: 2,
};
const API_STEP = 'api';

export function tierOf({ record }: ObservedMachine): number {
  return TIERS[record.role];
}

function idsOf(phase: string, machines: ObservedMachine[]): string[] {
  return machines.map(({ record }) => `${phase}:${record.name}`);
}

function stepOn(machine: ObservedMachine, phase: string, parts: Omit<Step, 'id'>): Step {
  return { id: `${phase}:${machine.record.name}`, machine: machine.record.name, ...parts };
}

/** The power is never cut: a machine that does not shut down keeps those below it running. */
export function stopSteps(running: ObservedMachine[]): Step[] {
  return running.map((machine) => {
    const dependants = running.filter((other) => tierOf(other) > tierOf(machine));
    return stepOn(machine, 'stop', {
      title: 'Shut it down',
      after: idsOf('stop', dependants),
      async run(context, activity) {
        await shutDownFromInside(context, machine, activity);
        await shutDownMachine(context.session.client, machine, activity);
      },
    });
  });
}

async function reachApi(
  links: GuestLinks,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<KubernetesApi> {
  const name = machines[0]?.record.cluster.name ?? '';
  const started = machines.map((machine) => ({ ...machine, running: true }));
  const hint = "Look at the control planes' consoles, then start the cluster again.";
  const { signal, status: onWait } = activity;
  const wait = { what: 'a control plane to boot', timeoutMs: 10 * MINUTE, hint, signal, onWait };
  const access = await waitFor(wait, () =>
    fetchAccess(links, name, started, { ...activity, status() {} }).then(
      (fetched) => fetched.access,
      (error: unknown) => {
        throwIfCancelled(signal);
        return new NotYet(describeError(error));
      },
    ),
  );
  const api = links.api(access);
  await awaitApi(api, hint, activity);
  return api;
}

function startStep(machine: ObservedMachine, after: string[]): Step {
  return stepOn(machine, 'start', {
    title: 'Start it',
    after,
    async run({ session, links }, activity) {
      await startMachine(session.client, machine, activity);
      if (!machine.record.ssh) return;
      await onceReachable(links.shell(machine.record, activity), activity, async () => {});
    },
  });
}

/** `machines` are all that were set up. Those that run already are only waited for. */
export function startSteps(machines: ObservedMachine[], { asksApi }: { asksApi: boolean }): Step[] {
  const stopped = machines.filter(({ running }) => !running);
  const starts = stopped.map((machine) => {
    const below = stopped.filter((other) => tierOf(other) < tierOf(machine));
    const forApi = machine.record.role === 'worker' ? [API_STEP] : [];
    return startStep(machine, [...idsOf('start', below), ...forApi]);
  });
  const cluster = machines[0]?.record.cluster;
  // We have no login to the API of a cluster that was made elsewhere.
  if (!cluster || cluster.joins || !asksApi || stopped.length === 0) return starts;

  let api: Promise<KubernetesApi> | undefined;
  const apiStep: Step = {
    id: API_STEP,
    title: 'Reach the API',
    after: idsOf(
      'start',
      stopped.filter(({ record }) => record.role !== 'worker'),
    ),
    async run({ links }, activity) {
      api = reachApi(links, machines, activity);
      await api;
    },
  };
  const state = cluster.cni === 'none' ? 'registered' : 'Ready';
  const nodes = stopped.filter(({ record }) => runsKubernetes(record.role));
  const waits = nodes.map((node) =>
    stepOn(node, 'ready', {
      title: `Wait until the node is ${state}`,
      after: [API_STEP, ...idsOf('start', [node])],
      async run({ links }, activity) {
        api ??= reachApi(links, machines, activity);
        await awaitNode(await api, node.record.name, state, activity);
      },
    }),
  );
  return [...starts, apiStep, ...waits];
}
