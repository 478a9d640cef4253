/** Takes all our nodes out of a cluster that was made elsewhere, and that goes on without them. */
import { distributionCalled } from '../../distributions/registry';
import { findNode } from '../../kubernetes/nodes';
import { stopMachine } from '../../machines/power';
import { runsKubernetes } from '../../spec/defaults';
import type { ObservedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { WayOut } from '../observe/leaving';
import { askApi, cordon, drain } from './cordon';
import { deleteNode } from './removeNode';

export function leavingNodes(machines: ObservedMachine[], { nodes }: WayOut): ObservedMachine[] {
  // A member that is down leaves etcd first, since the others may need each vote.
  const rank = ({ record, running }: ObservedMachine): number =>
    record.role === 'worker' ? 0 : 1 + Number(running);
  return machines
    .filter(({ record }) => runsKubernetes(record.role))
    .filter(({ record }) => !nodes.some(({ name }) => name === record.name))
    .sort((a, b) => rank(a) - rank(b));
}

export function leaveStep(leaving: ObservedMachine[], { own, staying }: Required<WayOut>): Step {
  const distribution = distributionCalled(own.cluster.distribution);
  return {
    key: { kind: 'leave-cluster' },
    title: 'Drain the nodes and take them out of the cluster',
    async run(context, activity) {
      const { links, session } = context;
      const access = await links.access(distribution, own, activity);
      const api = links.api({ ...access, server: staying.server });
      for (const machine of leaving) await cordon(api, machine, context, activity);
      for (const { record, running } of leaving)
        if (running) await drain(api, record.name, activity);
      for (const machine of leaving) {
        const { name, role } = machine.record;
        activity.status(`Taking ${name} out of the cluster`);
        const node = await askApi(`show ${name}`, activity, () =>
          findNode(api, name, activity.signal),
        );
        const removal = {
          name,
          guest: machine.running ? links.guest(machine.record, activity) : undefined,
          isRegistered: node !== undefined,
          survivor: links.guest(own, activity),
          at: staying.address,
        };
        const outcome =
          role === 'control-plane' &&
          (await distribution.lifecycle?.removeEtcdMember?.(removal, activity));
        await deleteNode(api, name, activity);
        if (outcome === 'may-rejoin') await stopMachine(session.client, machine, activity);
      }
    },
  };
}
