/** The few changes to a Proxmox host itself, which containers that run Kubernetes need. */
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
    `Load ${listInWords(HOST_MODULES)}, now and through ${files.modules}`,
    `Raise ${listInWords(limits)} where lower, now and through ${files.limits}`,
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
    title: `Remove our files from ${host}`,
    run: ({ links }, activity) => releaseHostKernel(links.hostShell(host, activity), cluster),
  };
  const summary = `Remove ${listInWords(Object.values(hostFiles(cluster)))}`;
  return { changes: [{ action: 'update', target: `host/${host}`, summary }], steps: [step] };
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

/** Takes our files off those of `left` that no container node uses any more. */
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

/** Takes our files off each host that loses the cluster's last container node. */
export function hostReleaseWork({ cluster, desiredMachines, toRemove }: ClusterScope): Work {
  const stillUsed = desiredMachines.filter(({ record }) => isContainerNode(record)).map(hostOf);
  const left = toRemove.filter(({ record }) => isContainerNode(record)).map(({ ref }) => ref.host);
  return unusedHostsRelease(left, stillUsed, cluster.spec.name);
}
