/** Checks the addresses that a plan assigns against those that are known to be in use. */
import { familyOf, integerToAddress, overlaps, spanOf } from '../../spec/addresses';
import type { ClusterSpec, Problem } from '../../spec/model';
import { allAddresses } from '../../spec/nics';
import { groupBy } from '../../support/collections';
import { listInWords, plural } from '../../support/format';
import { hasInstalledPools, poolsOf, type Claim } from '../model/addressClaims';
import type { DesiredMachine } from '../model/machines';
import { heldBy, type AddressHolder } from '../observe/addresses';
import { MAX_PROBED, type AddressUse } from '../observe/addressUse';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'conflict' });

const MOST_NAMED = 5;

function someOf(items: string[]): string {
  const more = items.length - MOST_NAMED;
  return listInWords(more > 0 ? [...items.slice(0, MOST_NAMED), `${more} more`] : items);
}

function firstInCommon(one: string, other: string): string {
  const [a, b] = [spanOf(one).first, spanOf(other).first];
  return integerToAddress(a > b ? a : b, familyOf(one));
}

/** `relation` is a phrase such as "is in use by". Names only the first holder of an address. */
function describeUse(
  { block, user, pool }: Claim,
  holders: AddressHolder[],
  relation: string,
): string {
  const uses = [...groupBy(holders, (holder) => firstInCommon(block, holder.block))].map(
    ([address, [{ holder }]]) => (user ? holder : `${holder} (${address})`),
  );
  const subject = user
    ? `${block}, the address for ${user},`
    : `Part of the MetalLB pool ${pool ?? block}`;
  return `${subject} ${relation} ${someOf(uses)}.`;
}

export function checkClaim(claim: Claim, known: AddressHolder[]): Problem[] {
  const { block, user, path } = claim;
  const holders = known.filter((holder) => overlaps(block, holder.block));
  const stopped = holders.filter(({ isActive }) => !isActive);
  const active = holders.filter(({ isActive }) => isActive);
  const certain = active.filter(({ mayBeService }) => user !== undefined || !mayBeService);
  if (certain.length > 0)
    return [error(path, `${describeUse(claim, certain, 'is in use by')} Choose other addresses.`)];

  const warn = (some: AddressHolder[], relation: string, advice: string): Problem[] =>
    some.length > 0 ? [warning(path, `${describeUse(claim, some, relation)} ${advice}`)] : [];
  return [
    ...warn(stopped, 'is also set on', 'Keep that guest stopped.'),
    ...warn(
      active,
      'is in use by',
      "Choose other addresses, unless that is one of this cluster's Services.",
    ),
  ];
}

function checkPool(spec: ClusterSpec, { block, path }: Claim, use: AddressUse): Problem[] {
  const problems = use.unrecordedPools.map((record) => {
    const { name } = record.cluster;
    if (hasInstalledPools(record, poolsOf(spec)) || hasInstalledPools(record, [block])) {
      const message = `The MetalLB pool ${block} is in use by the cluster ${name}. Choose other addresses.`;
      return error(path, message);
    }
    const message = `The cluster ${name} has MetalLB pools that Slipway records only when that cluster is next changed. Make sure that those pools do not overlap ${block}.`;
    return warning(path, message);
  });
  const { first, last } = spanOf(block);
  if (last - first < MAX_PROBED) return problems;
  const message = `Only the first ${MAX_PROBED} addresses of ${block} are probed. Make sure that no machine outside Proxmox uses any of the remaining addresses.`;
  return [...problems, warning(path, message)];
}

function checkMac({ mac, user, path }: Claim, { macHolders }: AddressUse): Problem[] {
  return macHolders
    .filter((holder) => holder.mac === mac)
    .map(({ holder, isActive }) => {
      const fact = `${mac}, the MAC address for a NIC of ${user}, is already set on ${holder}.`;
      return isActive
        ? error(path, `${fact} Give that guest a different MAC address.`)
        : warning(path, `${fact} Keep that guest stopped.`);
    });
}

function checkUnread({ claims: [first], unreadHosts, unreadGuests }: AddressUse): Problem[] {
  const vmids = unreadGuests.map(({ vmid }) => String(vmid));
  const unread = [
    ...unreadHosts.map((host) => `the host ${host}`),
    ...(vmids.length > 0 ? [`${plural(vmids.length, 'guest')} (${someOf(vmids)})`] : []),
  ];
  if (!first || unread.length === 0) return [];
  const message = `The addresses of ${listInWords(unread)} could not be read. Make sure that the new addresses are free.`;
  return [warning(first.path, message)];
}

export function checkAddresses(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  use: AddressUse,
): Problem[] {
  // An existing machine keeps its address when the range changes, or may have it from DHCP.
  const staying = desiredMachines.flatMap(({ machine, existing }) =>
    heldBy(machine.name, ...allAddresses(existing?.record ?? {})),
  );
  const holders = [...use.holders, ...staying];
  return [
    ...use.claims.flatMap((claim) => checkClaim(claim, holders)),
    ...use.claims.flatMap((claim) => (claim.user ? [] : checkPool(spec, claim, use))),
    ...use.claims.flatMap((claim) => checkMac(claim, use)),
    ...checkUnread(use),
  ];
}
