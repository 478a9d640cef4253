/** A matching name does not prove that a spec describes the cluster of that name in Proxmox. */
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
    `this spec does not describe the existing cluster ${spec.name} on this Proxmox. ${difference} If the spec is for another cluster, change its \`name\`. ${remedy}`,
  );
}

function checkDistribution(spec: ClusterSpec, machines: Machines): Problem[] {
  const other = machines.find(({ record }) => record.cluster.distribution !== spec.distribution);
  if (!other) return [];
  const { distribution } = other.record.cluster;
  const difference = `The existing cluster runs ${distribution}, not ${spec.distribution}.`;
  const remedy = `Otherwise, revert to \`distribution: ${distribution}\`. To change the distribution, you must first destroy the cluster with the reverted spec.`;
  return [mismatch(spec, ['distribution'], difference, remedy)];
}

function isInSpec(spec: ClusterSpec, record: MachineRecord): boolean {
  const { network, pools, api } = spec;
  const { address } = record.dhcp ?? record;
  const entries = pools.flatMap((pool) => pool.entries);
  const isWritten = entries.some(({ vmid, mac, address: written }) => {
    return vmid === record.vmid || mac === record.mac || (written && written === address);
  });
  // Clusters may share an external load balancer, so its address proves nothing.
  const hasSameApi = api.address && !api.external && api.address === record.cluster.apiAddress;
  if (isWritten || hasSameApi) return true;
  // With DHCP and no reservations, addresses do not identify a cluster.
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
    ? 'The existing cluster gets its addresses by DHCP, but this spec assigns them.'
    : `The existing machines are at ${listInWords(shown)}, but this spec has none of those addresses.`;
  const remedy =
    "Otherwise, revert `network`, or list one of the cluster's machines with its `address`.";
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

/** The CLI takes its Proxmox from the environment, whatever connection the spec names. */
export function checkConnection(spec: ClusterSpec, machines: Machines): Problem[] {
  const other = machines.find(({ record }) => hasOtherConnection(spec.proxmox.connection, record));
  if (!other) return [];
  const [was, is] = [other.record.spec?.connection, spec.proxmox.connection].map(
    describeConnection,
  );
  const difference = `The existing cluster was built from a spec with ${was}, but this spec has ${is}.`;
  const remedy =
    'Check that you are connected to the right Proxmox. If you only renamed the connection, apply this spec first.';
  return [mismatch(spec, ['proxmox', 'connection'], difference, remedy)];
}
