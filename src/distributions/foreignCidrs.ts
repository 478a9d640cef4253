/** Compares the pod or service CIDRs of a cluster that was created elsewhere with the spec's. */
import ipaddr from 'ipaddr.js';
import { familyOf, prefixOf, subnetOf, withoutPrefix } from '../spec/addresses';
import type { ClusterCidrs, Network, Problem } from '../spec/model';
import { error } from '../spec/problems';

/** The cluster keeps the spelling that it was given, such as `2001:db8:42:0::/56`. */
function asInSpec(cidr: string): string {
  return ipaddr.isValidCIDR(cidr) ? subnetOf(withoutPrefix(cidr), prefixOf(cidr)) : cidr;
}

/** `value` is one CIDR, or an IPv4 and an IPv6 CIDR joined by a comma, as in kubeadm and k3s. */
export function compareCidrs(
  network: Network,
  key: keyof ClusterCidrs,
  { name, value }: { name: string; value: string },
): Problem[] {
  const [primary = '', ipv6] = value.split(',').map((cidr) => asInSpec(cidr.trim()));
  const fact = `The cluster runs with ${name} ${JSON.stringify(value)}`;
  if (familyOf(primary) === 'ipv6') {
    const message = `${fact}. Slipway can take over a cluster only if its primary IP family is IPv4. Add \`join\` back to the spec.`;
    return [error(['network'], message)];
  }
  const setTo = (path: string[], cidr: string): Problem =>
    error(
      path,
      `${fact}, which cannot change. Set \`${path.join('.')}\` to ${JSON.stringify(cidr)}.`,
    );
  const problems = primary === network[key] ? [] : [setTo(['network', key], primary)];
  if (ipv6 === network.ipv6?.[key]) return problems;
  if (ipv6 && network.ipv6) return [...problems, setTo(['network', 'ipv6', key], ipv6)];
  const message = ipv6
    ? `${fact}, so it is dual-stack. Add \`network.ipv6\`, with \`${key}: ${JSON.stringify(ipv6)}\`.`
    : `${fact}, so it has only IPv4. Remove \`network.ipv6\`.`;
  return [...problems, error(ipv6 ? ['network'] : ['network', 'ipv6'], message)];
}
