/** A name alone does not make a spec the spec of the cluster that Proxmox has under that name. */
import type { MachineRecord } from '../../machines/record';
import { overlaps } from '../../spec/addresses';
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { allSubnets, rangesOf } from '../../spec/networks';
import { listInWords } from '../../support/format';
import { hasOtherConnection, describeConnection } from '../diff/record';
import { impossible } from '../problems';

type Machines = readonly { record: MachineRecord }[];

const ADDRESSES_SHOWN = 5;

function mismatch(spec: ClusterSpec, path: SpecPath, difference: string, remedy: string): Problem {
  return impossible(
    path,
    `this spec describes another cluster than the ${spec.name} on this Proxmox. ${difference} If it is another cluster, give it another \`name\`. ${remedy}`,
  );
}

function checkDistribution(spec: ClusterSpec, machines: Machines): Problem[] {
  const other = machines.find(({ record }) => record.cluster.distribution !== spec.distribution);
  if (!other) return [];
  const { distribution } = other.record.cluster;
  const difference = `That one runs ${distribution}, not ${spec.distribution}.`;
  const remedy = `Otherwise put \`distribution: ${distribution}\` back. A cluster cannot change its distribution: destroy it first, with that spec.`;
  return [mismatch(spec, ['distribution'], difference, remedy)];
}

function isInSpec(spec: ClusterSpec, record: MachineRecord): boolean {
  const { network, pools, api } = spec;
  const { address } = record.dhcp ?? record;
  const entries = pools.flatMap((pool) => pool.entries);
  const isWritten = entries.some(({ vmid, mac, address: written }) => {
    return vmid === record.vmid || mac === record.mac || (written && written === address);
  });
  // Clusters may share a load balancer that is the user's own.
  const hasSameApi = api.address && !api.external && api.address === record.cluster.apiAddress;
  if (isWritten || hasSameApi) return true;
  // With DHCP and no reservations, addresses tell nothing.
  if (!address) return network.dhcp;
  if (!network.addresses && network.dhcp && record.dhcp !== undefined) return true;
  const ranges = allSubnets(spec).flatMap(({ addresses }) => rangesOf(addresses));
  return ranges.some((range) => overlaps(range, address));
}

/** One machine in common is enough, so that a range can be widened, narrowed or shifted. */
function checkAddressesInCommon(spec: ClusterSpec, machines: Machines): Problem[] {
  if (machines.length === 0 || machines.some(({ record }) => isInSpec(spec, record))) return [];
  const addresses = machines.flatMap(({ record }) => record.address ?? []);
  const shown = addresses.slice(0, ADDRESSES_SHOWN);
  if (addresses.length > shown.length) shown.push(`${addresses.length - shown.length} more`);
  const difference = machines.some(({ record }) => record.dhcp && !record.dhcp.address)
    ? 'That one gets its addresses by DHCP, and this spec gives them.'
    : `Its machines are at ${listInWords(shown)}, and this spec has none of those addresses.`;
  const remedy =
    "Otherwise put its `network` back, or list one of its machines with that machine's `address`.";
  return [mismatch(spec, ['network', 'addresses'], difference, remedy)];
}

/**
 * The first release let a spec move its range away from its machines. Such a spec may still read
 * the cluster, with a warning, as long as it changes nothing.
 */
export function checkSameCluster(
  spec: ClusterSpec,
  machines: Machines,
  purpose: 'read' | 'change',
): Problem[] {
  const distribution = checkDistribution(spec, machines);
  if (distribution.length > 0) return distribution;
  const isExcused = purpose === 'read' && machines.every(({ record }) => !record.spec);
  const severity = isExcused ? 'warning' : 'error';
  return checkAddressesInCommon(spec, machines).map((problem) => ({ ...problem, severity }));
}

/** The command line takes its Proxmox from the environment, whichever connection a spec names. */
export function checkConnection(spec: ClusterSpec, machines: Machines): Problem[] {
  const other = machines.find(({ record }) => hasOtherConnection(spec.proxmox.connection, record));
  if (!other) return [];
  const [was, is] = [other.record.spec?.connection, spec.proxmox.connection].map(
    describeConnection,
  );
  const difference = `That one was built from a spec with ${was}, and this spec has ${is}.`;
  const remedy =
    'Check that you are connected to the right Proxmox. If you only renamed the connection, apply this spec first.';
  return [mismatch(spec, ['proxmox', 'connection'], difference, remedy)];
}
