/** Stopping and starting the machines of a cluster. */
import type { KubernetesApi } from '../../kubernetes/api';
import { awaitApi, awaitNode } from '../../kubernetes/waits';
import { onceReachable } from '../../machines/awaitShell';
import { startMachine } from '../../machines/power';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { describeError, throwIfCancelled } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import type { GuestLinks } from '../connections/guestLinks';
import { isJoinedControlPlane } from '../model/controlPlane';
import { awaitedNodeState, type ObservedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { fetchAccess } from '../observe/clusterAccess';
import { shutDown } from './shutdown';
import { stepOf } from './stepOf';

async function reachApi(
  links: GuestLinks,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<KubernetesApi> {
  const name = machines[0]?.record.cluster.name ?? '';
  const started = machines.map((machine) => ({ ...machine, running: true }));
  const hint = 'Check the consoles of the control-plane nodes, then start the cluster again.';
  const { signal, status: onWait } = activity;
  const wait = {
    what: 'a control-plane node to boot',
    timeoutMs: 10 * MINUTE,
    hint,
    signal,
    onWait,
  };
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

export function stopStep(machine: ObservedMachine): Step {
  return stepOf(machine, 'stop', 'Shut down the machine', {}, (context, activity) =>
    shutDown(context, machine, activity),
  );
}

export function powerOnStep(machine: ObservedMachine): Step {
  return stepOf(machine, 'start', 'Start the machine', {}, async ({ session, links }, activity) => {
    await startMachine(session.client, machine, activity);
    if (!machine.record.ssh) return;
    await onceReachable(links.shell(machine.record, activity), activity, async () => {});
  });
}

/** Waits for the API, and for each node that was stopped. */
export function readinessSteps(machines: ObservedMachine[]): Step[] {
  const cluster = machines[0]?.record.cluster;
  const stopped = machines.filter(({ running }) => !running);
  // With only workers, Slipway has no API credentials for a cluster that it did not create.
  const hasLogin = !cluster?.joins || machines.some(isJoinedControlPlane);
  if (!cluster || !hasLogin || stopped.length === 0) return [];

  let api: Promise<KubernetesApi> | undefined;
  const apiStep: Step = {
    key: { kind: 'api' },
    title: 'Reach the API',
    async run({ links }, activity) {
      api = reachApi(links, machines, activity);
      await api;
    },
  };
  const state = awaitedNodeState(cluster);
  const nodes = stopped.filter(({ record }) => runsKubernetes(record.role));
  const waits = nodes.map((node) =>
    stepOf(
      node,
      'ready',
      `Wait until the node is ${state}`,
      { needs: ['start'] },
      async ({ links }, activity) => {
        api ??= reachApi(links, machines, activity);
        await awaitNode(await api, node.record.name, state, activity);
      },
    ),
  );
  return [apiStep, ...waits];
}
