import { stringify } from 'yaml';
import { descriptorOf } from '../../distributions/descriptors';
import { parseSpec } from '../../distributions/parseSpec';
import { numberToAddress, overlaps, subnetOf } from '../../spec/addresses';
import { SlipwayError } from '../../support/errors';
import type { Size } from './choices';
import { formatRange, type Network } from './network';

/** For a network that overlaps the distribution's own subnets, which all lie in 10.0.0.0/8. */
const OTHER_CIDRS = { podCidr: '172.28.0.0/16', serviceCidr: '172.29.0.0/16' };

export interface Answers {
  name: string;
  connection: string;
  distribution: string;
  size: Size;
  network: Network;
}

function scalar(text: string): string {
  return stringify(text, { lineWidth: 0, blockQuote: false }).trimEnd();
}

function networkLines({ distribution, network, size }: Answers): string[] {
  const { bridge, first, last, prefix, gateway } = network;
  const hasApiAddress = size.controlPlanes > 1;
  const range = formatRange({ first: hasApiAddress ? first + 1 : first, last }, prefix);
  const subnet = subnetOf(numberToAddress(first), prefix);
  const moved = (['podCidr', 'serviceCidr'] as const)
    .filter((key) => overlaps(descriptorOf(distribution).podNetwork[key], subnet))
    .map((key) => `  ${key}: ${OTHER_CIDRS[key]} # The default overlaps your network.`);
  const api = ['api:', `  address: ${numberToAddress(first)} # Floats between the control planes.`];
  return [
    'network:',
    `  bridge: ${scalar(bridge)}`,
    "  # One for each machine. Keep them out of your DHCP server's pool.",
    `  addresses: ${range}`,
    `  gateway: ${gateway} # Also the DNS server, unless you add \`dns\`.`,
    ...moved,
    ...(hasApiAddress ? api : []),
  ];
}

function machineLines({ controlPlanes, workers, memoryGiB }: Size): string[] {
  return [
    'defaults: # For each machine.',
    '  cpu: 2',
    `  memory: ${memoryGiB}GiB`,
    '  disk: 32GiB',
    'controlPlane:',
    `  count: ${controlPlanes} # Slipway picks the hosts. To pick them yourself, use \`hosts\`.`,
    ...(workers > 0 ? ['workers:', '  general:', `    count: ${workers}`] : []),
  ];
}

/** Throws what the spec's own checks find, so that a file with an error is never written. */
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
    '',
    ...machineLines(size),
  ];
  const text = `${lines.join('\n')}\n`;
  const error = parseSpec(text).problems.find(({ severity }) => severity === 'error');
  if (error) throw new SlipwayError(error.message);
  return text;
}
