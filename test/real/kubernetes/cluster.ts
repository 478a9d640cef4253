import { MINUTE, NotYet, waitFor } from '../../../src/support/wait';
import type { Lab } from '../lab/lab';

/** The etcd and CoreDNS that the lab's registry has, as a spec's `kubeadm` key. */
export const LAB_IMAGES = {
  clusterConfiguration: { etcd: { local: { imageTag: '3.5.16-0' } }, dns: { imageTag: 'v1.8.4' } },
};

export interface NodeFacts {
  name: string;
  address: string;
  ready: boolean;
  /** Both have one entry for each family, in the same order. */
  addresses: string[];
  podCidrs?: string[];
  podCidr?: string;
  bootId: string;
}

export async function nodesOf(lab: Lab): Promise<NodeFacts[]> {
  const { items } = JSON.parse(await lab.kubectl(['get', 'nodes', '--output=json']));
  return items.map(({ metadata, spec, status }) => ({
    name: metadata.name,
    address: status.addresses.find(({ type }) => type === 'InternalIP').address,
    ready: status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True'),
    addresses: status.addresses
      .filter(({ type }) => type === 'InternalIP')
      .map(({ address }) => address),
    podCidrs: spec.podCIDRs,
    podCidr: spec.podCIDR,
    bootId: status.nodeInfo.bootID,
  }));
}

/** Waits, through restarts of the API, until every node is as `isWanted` says. */
export function awaitNodes(
  lab: Lab,
  what: string,
  isWanted: (node: NodeFacts) => unknown,
): Promise<NodeFacts[]> {
  return waitFor({ what: `every node to be ${what}`, timeoutMs: 4 * MINUTE }, () =>
    nodesOf(lab).then(
      (nodes) => (nodes.every(isWanted) ? nodes : new NotYet(JSON.stringify(nodes))),
      (error) => new NotYet(error.message),
    ),
  );
}
