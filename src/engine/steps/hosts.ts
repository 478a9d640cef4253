/** The few changes to a Proxmox host that Kubernetes nodes in containers need. */
import {
  HOST_LIMITS,
  HOST_MODULES,
  hostFiles,
  prepareHostKernel,
  releaseHostKernel,
} from '../../machines/container/hostKernel';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { hostOf, type ClusterScope } from '../model/machines';
import { isContainerNode } from '../model/hostMaintenance';
import { combine, type Step, type Work } from '../model/plan';
import { LOGINS_STEP } from './stepOf';

export function hostPreparation(host: string, cluster: string): Work {
  const files = hostFiles(cluster);
  const limits = Object.entries(HOST_LIMITS).map(([key, least]) => `${key} to ${least}`);
  const summaries = [
    `Load ${listInWords(HOST_MODULES)}, now and at boot through ${files.modules}`,
    `Raise ${listInWords(limits)} if they are lower, now and at boot through ${files.limits}`,
  ];
  const step: Step = {
    key: { kind: 'prepare-host', target: host },
    title: `Prepare the kernel of ${host}`,
    after: [LOGINS_STEP],
    run: ({ links }, activity) => prepareHostKernel(links.hostShell(host, activity), cluster),
  };
  return {
    changes: summaries.map((summary) => ({ action: 'update', target: `host/${host}`, summary })),
    steps: [step],
  };
}

export function hostWork({ cluster, desiredMachines }: ClusterScope): Work {
  const hosts = desiredMachines.flatMap(({ placement }) =>
    placement?.preparesHost ? [placement.host.name] : [],
  );
  return combine(
    [...new Set(hosts)].sort().map((host) => hostPreparation(host, cluster.spec.name)),
  );
}

export function hostRelease(host: string, cluster: string): Work {
  const step: Step = {
    key: { kind: 'clean-host', target: host },
    title: `Remove Slipway's files from ${host}`,
    run: ({ links }, activity) => releaseHostKernel(links.hostShell(host, activity), cluster),
  };
  const summary = `Remove ${listInWords(Object.values(hostFiles(cluster)))}`;
  return { changes: [{ action: 'update', target: `host/${host}`, summary }], steps: [step] };
}

/** A token is enough to remove a machine, so without SSH access the host just keeps its files. */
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

/** Removes Slipway's files from each host in `left` that no longer runs a container node. */
export function unusedHostsRelease(left: string[], stillUsed: string[], cluster: string): Work {
  const releases = [...new Set(left)]
    .filter((host) => !stillUsed.includes(host))
    .map((host) => {
      const { changes, steps } = hostRelease(host, cluster);
      const summary = `${changes[0]?.summary} on ${host}`;
      return { changes, steps: steps.map((step) => ifPossible(step, summary)) };
    });
  return combine(releases);
}

/** Removes Slipway's files from each host that loses the cluster's last container node. */
export function hostReleaseWork({ cluster, desiredMachines, toRemove }: ClusterScope): Work {
  const stillUsed = desiredMachines.filter(({ record }) => isContainerNode(record)).map(hostOf);
  const left = toRemove.filter(({ record }) => isContainerNode(record)).map(({ ref }) => ref.host);
  return unusedHostsRelease(left, stillUsed, cluster.spec.name);
}
