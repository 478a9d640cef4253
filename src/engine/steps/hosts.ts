/** The few changes to a Proxmox host itself, which containers that run Kubernetes need. */
import {
  HOST_LIMITS,
  HOST_MODULES,
  hostFiles,
  prepareHostKernel,
  releaseHostKernel,
} from '../../machines/container/hostKernel';
import { listInWords } from '../../support/format';
import type { ClusterScope } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import { LOGINS_STEP } from './stepOf';

function preparing(host: string, cluster: string): Work {
  const files = hostFiles(cluster);
  const limits = Object.entries(HOST_LIMITS).map(([key, least]) => `${key} to ${least}`);
  const summaries = [
    `Load ${listInWords(HOST_MODULES)}, now and through ${files.modules}`,
    `Raise ${listInWords(limits)} where lower, now and through ${files.limits}`,
  ];
  const step: Step = {
    key: { kind: 'prepare-host', target: host },
    title: `Prepare the kernel of ${host}`,
    needs: [LOGINS_STEP],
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
  return combine([...new Set(hosts)].sort().map((host) => preparing(host, cluster.spec.name)));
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
