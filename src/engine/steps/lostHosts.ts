/** Gives up hosts, keeps their machines out of the cluster, and deletes any that return. */
import { denyNodes } from '../../kubernetes/deniedNodes';
import { editOwned } from '../../machines/owned';
import { stopMachine } from '../../machines/power';
import type { LostHosts } from '../../machines/record';
import { onlineHosts } from '../../proxmox/cluster';
import { roleOfPool } from '../../spec/defaults';
import { digestOf } from '../../support/config';
import { listInWords } from '../../support/format';
import { isProtected } from '../checks/existingMachines';
import {
  generationOf,
  lostHostsIn,
  lostMachinesOf,
  withHosts,
  type LostHost,
} from '../model/lostHosts';
import {
  guestLabel,
  inRole,
  matchedIn,
  type ClusterScope,
  type DesiredMachine,
  type ObservedMachine,
} from '../model/machines';
import { combine, NO_WORK, type Change, type Step, type Work } from '../model/plan';
import type { ClusterState } from '../observe/clusterState';
import { askApi } from './cordon';
import { deletion } from './deletion';
import { reachCluster } from './health';
import { awaitSilentNodes } from './orphanedNodes';
import { removalKey, stepOf } from './stepOf';

interface Fence {
  nodes: string[];
  /** The addresses of the lost control planes. */
  addresses: string[];
}

/** The hosts that no record names yet. */
export function newlyLost({ machines, lostHosts }: ClusterState): LostHost[] {
  const recorded = lostHostsIn(machines.map(({ record }) => record))?.generation ?? 0;
  return lostHosts?.hosts.filter(({ generation }) => generation > recorded) ?? [];
}

/** The returned guests that this run deletes. Guests that are protected in Proxmox are kept. */
export function returnedToDelete(
  { isLimited }: ClusterScope,
  { returned = [] }: ClusterState,
): ObservedMachine[] {
  return isLimited ? [] : returned.filter((one) => !isProtected(one));
}

/** The lost hosts that will have no guests left after this run. */
function toForget(scope: ClusterScope, state: ClusterState): LostHost[] {
  const { resources, returned = [], lostHosts } = state;
  const deleted = returnedToDelete(scope, state);
  const online = onlineHosts(resources);
  const left = [
    ...resources.guests.filter(({ host }) => !online.includes(host)),
    ...returned.filter((one) => !deleted.includes(one)).map(({ ref }) => ref),
  ];
  if (scope.isLimited) return [];
  return (
    lostHosts?.hosts.filter(({ vmids }) => !left.some(({ vmid }) => vmids.includes(vmid))) ?? []
  );
}

function confirmStep(scope: ClusterScope, hosts: LostHost[]): Step {
  const names = listInWords(hosts.map(({ host }) => host));
  return {
    key: { kind: 'confirm-lost-hosts' },
    title: `Check that nothing runs on ${names}`,
    async run(context, activity) {
      const hint = `The machines on ${names} are still running, so nothing was given up. Power off ${names}, or repair the network between the hosts.`;
      await reachCluster(scope, context, activity);
      await awaitSilentNodes(scope, hint, context, activity);
    },
  };
}

function describeLoss({ host, vmids, machines }: LostHost): Change {
  const names = listInWords(machines.map(({ name }) => name));
  const summary = `Permanently give up ${names || 'its machines'} (${vmids.length > 1 ? 'guests' : 'guest'} ${vmids.join(', ')}), including the data on ${vmids.length > 1 ? 'their' : 'its'} disks`;
  return { action: 'delete', target: `host/${host}`, summary };
}

function recordSteps(scope: ClusterScope, lostHosts: LostHosts): Step[] {
  return matchedIn(scope)
    .filter(({ existing }) => generationOf(existing.record) < lostHosts.generation)
    .map((desired) =>
      stepOf(desired, 'record-lost-hosts', 'Record the lost hosts', {}, (context, activity) =>
        context.edit(desired, activity, () => ({ record: { lostHosts } })),
      ),
    );
}

function fenceStep(
  scope: ClusterScope,
  desired: DesiredMachine,
  fence: Fence,
  digest: string | undefined,
): Step {
  const title = digest ? 'Block the lost machines' : 'Stop blocking the lost machines';
  return stepOf(desired, 'fence', title, { after: ['join'] }, async (context, activity) => {
    const api = await reachCluster(scope, context, activity);
    const isDenied = await askApi('accept the policy for lost nodes', activity, () =>
      denyNodes(api, fence.nodes, activity.signal),
    );
    if (!isDenied)
      activity.warn(
        `Kubernetes before 1.30 cannot block ${listInWords(fence.nodes)} from rejoining. If the lost host comes back, apply immediately.`,
      );
    const { lifecycle } = scope.distribution;
    if (lifecycle?.blockControlPlanes) {
      const node = context.node(desired, activity);
      if (desired.existing?.running === false) await desired.system.awaitFirstBoot(node, activity);
      await lifecycle.blockControlPlanes(node.shell, fence.addresses);
    }
    await context.edit(desired, activity, ({ record }) => ({
      record: { digests: { ...record.digests, fence: digest } },
    }));
  });
}

function fenceWork(scope: ClusterScope, lostHosts: LostHosts): Work {
  if (!scope.joinTarget) return NO_WORK;
  const lost = lostMachinesOf(lostHosts);
  const controlPlanes = lost.filter(({ pool }) => roleOfPool(pool) === 'control-plane');
  const fence = {
    nodes: [...new Set(lost.map(({ name }) => name))],
    // DHCP may give a lost machine's address to anything.
    addresses: scope.cluster.spec.network.dhcp
      ? []
      : controlPlanes.flatMap(({ address }) => address ?? []),
  };
  const digest = lost.length > 0 ? digestOf(fence) : undefined;
  const due = inRole(scope, 'control-plane').filter(
    ({ existing }) => existing?.record.digests.fence !== digest,
  );
  const summary = digest
    ? `Block ${listInWords(fence.nodes)} from rejoining the cluster`
    : 'Stop blocking the lost machines';
  const isNews = due.some(({ existing }) => existing);
  return {
    changes: isNews ? [{ action: 'update', target: 'fence', summary, effect: 'live' }] : [],
    steps: due.map((desired) => fenceStep(scope, desired, fence, digest)),
  };
}

function stopping(guest: ObservedMachine): Work {
  const { record, ref, running, config } = guest;
  if (!running && config.onboot !== '1') return NO_WORK;
  const step: Step = {
    key: removalKey('stop-returned', guest),
    title: 'Stop the machine permanently',
    machine: record.name,
    async run({ session: { client } }, activity) {
      await editOwned(client, guest, () => ({ params: { onboot: 0 } }), activity.signal);
      await stopMachine(client, guest, activity);
    },
  };
  const summary = `${guestLabel(record)} on ${ref.host}: stop it and disable start at boot, because it was given up with its host`;
  return { changes: [{ action: 'update', target: record.name, summary }], steps: [step] };
}

function deleting(scope: ClusterScope, guest: ObservedMachine, state: ClusterState): Work {
  const { changes, steps } = deletion(scope.cluster.spec, guest, state);
  const advice = '. To keep its data, turn on its Protection option in Proxmox';
  const reason = `It was given up with its host${guest.record.adopted ? '' : advice}`;
  return {
    changes: changes.map((change) => ({ ...change, summary: `${change.summary}. ${reason}` })),
    steps,
  };
}

function forgetting(scope: ClusterScope, hosts: LostHost[], lostHosts: LostHosts): Work {
  const step: Step = {
    key: { kind: 'forget-lost-hosts' },
    title: 'Forget the lost hosts that have no guests left',
    async run(context, activity) {
      for (const desired of scope.desiredMachines)
        await context.edit(desired, activity, () => ({ record: { lostHosts } }));
    },
  };
  const summary = 'Free the names and addresses of its old machines, which no longer exist';
  return {
    changes: hosts.map(({ host }) => ({ action: 'update', target: `host/${host}`, summary })),
    steps: [step],
  };
}

export function lostHostWork(scope: ClusterScope, state: ClusterState): Work {
  const { lostHosts, returned = [] } = state;
  if (!lostHosts) return NO_WORK;
  const added = newlyLost(state);
  const forgotten = toForget(scope, state);
  const kept = lostHosts.hosts.filter((host) => !forgotten.includes(host));
  const remaining = forgotten.length > 0 ? withHosts(lostHosts, kept) : lostHosts;
  return combine([
    added.length > 0
      ? {
          changes: added.map(describeLoss),
          // A restore may have no API to ask.
          steps: scope.joinTarget && !scope.restore ? [confirmStep(scope, added)] : [],
        }
      : NO_WORK,
    { changes: [], steps: recordSteps(scope, lostHosts) },
    fenceWork(scope, remaining),
    ...returned.map(stopping),
    ...returnedToDelete(scope, state).map((guest) => deleting(scope, guest, state)),
    forgotten.length > 0 ? forgetting(scope, forgotten, remaining) : NO_WORK,
  ]);
}
