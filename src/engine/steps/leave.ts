/** Removes Slipway's nodes from a cluster that it did not create, which keeps running. */
import { distributionCalled } from '../../distributions/registry';
import { findNode } from '../../kubernetes/nodes';
import { stopMachine } from '../../machines/power';
import { runsKubernetes } from '../../spec/defaults';
import { isJoinedControlPlane } from '../model/controlPlane';
import type { ObservedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { WayOut } from '../observe/leaving';
import { askApi, cordon, drain } from './cordon';
import { deleteNode } from './removeNode';

export function leavingNodes(machines: ObservedMachine[], { nodes }: WayOut): ObservedMachine[] {
  // A stopped etcd member leaves first, because the others may need every vote.
  const rank = ({ record, running }: ObservedMachine): number =>
    record.role === 'worker' ? 0 : 1 + Number(running);
  return machines
    .filter(({ record }) => runsKubernetes(record.role))
    .filter(({ record }) => !nodes.some(({ name }) => name === record.name))
    .sort((a, b) => rank(a) - rank(b));
}

/** Slipway's control planes that are missing from Proxmox but may still be etcd members. */
export function lostMembers(machines: ObservedMachine[], { nodes }: WayOut): string[] {
  const peers = machines.filter(isJoinedControlPlane).flatMap(({ record }) => record.peers ?? []);
  const present = [...machines.map(({ record }) => record), ...nodes].map(({ name }) => name);
  return [...new Set(peers)].filter((name) => !present.includes(name));
}

export function leaveStep(
  leaving: ObservedMachine[],
  lost: string[],
  { own, staying }: Required<WayOut>,
): Step {
  const distribution = distributionCalled(own.cluster.distribution);
  return {
    key: { kind: 'leave-cluster' },
    title: 'Drain the nodes and remove them from the cluster',
    async run(context, activity) {
      const { links, session } = context;
      const access = await links.access(distribution, own, activity);
      const api = links.api({ ...access, server: staying.server });
      const takeOut = async (name: string, machine?: ObservedMachine): Promise<void> => {
        activity.status(`Removing ${name} from the cluster`);
        const node = await askApi(`show ${name}`, activity, () =>
          findNode(api, name, activity.signal),
        );
        const removal = {
          name,
          guest: machine?.running ? links.guest(machine.record, activity) : undefined,
          isRegistered: node !== undefined,
          survivor: links.guest(own, activity),
          at: staying.address,
        };
        const outcome =
          machine?.record.role !== 'worker' &&
          (await distribution.lifecycle?.removeEtcdMember?.(removal, activity));
        await deleteNode(api, name, activity);
        if (machine && outcome === 'may-rejoin')
          await stopMachine(session.client, machine, activity);
      };
      for (const name of lost) await takeOut(name);
      for (const machine of leaving) await cordon(api, machine, context, activity);
      for (const { record, running } of leaving)
        if (running) await drain(api, record.name, activity);
      for (const machine of leaving) await takeOut(machine.record.name, machine);
    },
  };
}
