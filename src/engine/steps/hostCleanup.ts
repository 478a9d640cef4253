import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { hostOf, type ClusterScope } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import { hostRelease } from './hosts';

function isContainerNode({ role, settings }: MachineRecord): boolean {
  return settings.type === 'lxc' && runsKubernetes(role);
}

/** A machine can be removed with a token alone, so a host without SSH only keeps its files. */
function ifPossible(step: Step, summary: string): Step {
  return {
    ...step,
    run: (context, activity) =>
      step.run(context, activity).catch((error: unknown) => {
        throwIfCancelled(activity.signal);
        activity.warn(`${summary} yourself. ${messageOf(error)}`);
      }),
  };
}

/** Takes our files off each host that loses the cluster's last container node. */
export function hostReleaseWork({ cluster, desiredMachines, toRemove }: ClusterScope): Work {
  const stillUsed = desiredMachines.filter(({ record }) => isContainerNode(record)).map(hostOf);
  const left = toRemove.filter(({ record }) => isContainerNode(record)).map(({ ref }) => ref.host);
  const releases = [...new Set(left)]
    .filter((host) => !stillUsed.includes(host))
    .map((host) => {
      const { changes, steps } = hostRelease(host, cluster.spec.name);
      const summary = `${changes[0]?.summary} on ${host}`;
      return { changes, steps: steps.map((step) => ifPossible(step, summary)) };
    });
  return combine(releases);
}
