import { stringify } from 'yaml';
import { descriptorOf } from '../../distributions/descriptors';
import { parseSpec } from '../../distributions/parseSpec';
import { numberToAddress, overlaps, subnetOf } from '../../spec/addresses';
import { SlipwayError } from '../../support/errors';
import type { Size } from './choices';
import { formatRange, hasApiAddress, type Network } from './network';

/** Used when the network overlaps the distribution's default CIDRs, which all differ from these. */
const OTHER_CIDRS = { podCidr: '172.28.0.0/16', serviceCidr: '172.29.0.0/16' };

export interface Answers {
  name: string;
  connection: string;
  distribution: string;
  size: Size;
  /** For a distribution whose names need one. */
  domain?: string;
  network: Network;
}

function scalar(text: string): string {
  return stringify(text, { lineWidth: 0, blockQuote: false }).trimEnd();
}

function apiLines({ network, size }: Answers): string[] {
  if (!hasApiAddress(size)) return [];
  const address = numberToAddress(network.first);
  if (size.balancers === 0)
    return ['api:', `  address: ${address} # A virtual IP that the control-plane nodes share.`];
  return [
    'api:',
    `  address: ${address} # The virtual IP of the load balancers.`,
    '  haproxy: # With your own load balancer and DNS records, use `external: true` instead.',
    `    count: ${size.balancers}`,
  ];
}

function networkLines({ name, distribution, domain, network, size }: Answers): string[] {
  const { bridge, first, last, prefix, gateway } = network;
  const range = formatRange({ first: hasApiAddress(size) ? first + 1 : first, last }, prefix);
  const subnet = subnetOf(numberToAddress(first), prefix);
  const moved = (['podCidr', 'serviceCidr'] as const)
    .filter((key) => overlaps(descriptorOf(distribution).podNetwork[key], subnet))
    .map((key) => `  ${key}: ${OTHER_CIDRS[key]} # The default overlaps your network.`);
  const record = `*.${name}.${domain} to ${numberToAddress(first)}`;
  return [
    'network:',
    `  bridge: ${scalar(bridge)}`,
    "  # One address for each machine. Keep them outside your DHCP server's pool.",
    `  addresses: ${range}`,
    `  gateway: ${gateway} # Also the DNS server, unless you add \`dns\`.`,
    ...(domain ? [`  domain: ${scalar(domain)} # For your browser, point ${record}.`] : []),
    ...moved,
  ];
}

function machineLines({ controlPlanes, workers, memoryGiB }: Size): string[] {
  const defaults = [
    'defaults: # For each machine.',
    '  cpu: 2',
    `  memory: ${memoryGiB}GiB`,
    '  disk: 32GiB',
  ];
  return [
    ...(memoryGiB ? defaults : []),
    'controlPlane:',
    `  count: ${controlPlanes} # Slipway picks the hosts. To pick them yourself, use \`hosts\`.`,
    ...(workers > 0 ? ['workers:', '  general:', `    count: ${workers}`] : []),
  ];
}

/** Throws if the spec fails validation, so that an invalid file is never written. */
export function specText(answers: Answers): string {
  const { name, connection, distribution, size } = answers;
  const lines = [
    '# "Proxmox: Provision Cluster" shows its plan before it changes anything.',
    'apiVersion: slipway/v1',
    `name: ${scalar(name)}`,
    `distribution: ${distribution}`,
    `version: ${descriptorOf(distribution).versions.default}`,
    'proxmox:',
    `  connection: ${scalar(connection)}`,
    '',
    ...networkLines(answers),
    ...apiLines(answers),
    '',
    ...machineLines(size),
  ];
  const text = `${lines.join('\n')}\n`;
  const error = parseSpec(text).problems.find(({ severity }) => severity === 'error');
  if (error) throw new SlipwayError(error.message);
  return text;
}
