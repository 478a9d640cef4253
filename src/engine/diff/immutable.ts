/** Finds changes in the spec that cannot be applied to existing machines. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Lifecycle } from '../../distributions/lifecycle';
import type { MachineRecord } from '../../machines/record';
import type { SettingValue } from '../../machines/settings/setting';
import { runsKubernetes } from '../../spec/defaults';
import type { SpecPath } from '../../spec/model';
import { FAMILIES, networkPath } from '../../spec/networks';
import { inFamily } from '../../spec/nics';
import { listInWords } from '../../support/format';
import type { ImmutableChange } from '../model/changes';
import { wantedCluster } from '../model/desiredRecord';
import type { ComparedMachine, ObservedMachine } from '../model/machines';
import { isManagedNode, mayGrowDisk, needsSettings } from '../model/nodes';
import { joinedNodes } from '../model/versions';

type Comparison = [path: SpecPath, has: SettingValue, wanted: SettingValue, reason: string];

const REBUILD = 'Revert the change, or destroy the cluster and apply again.';
const REPLACE = 'Revert the change, or replace the machine.';
const ADD_ANOTHER = 'Revert the change, or add another machine and remove this one.';

function immutable(
  impact: ImmutableChange['impact'],
  path: SpecPath,
  summary: string,
): ImmutableChange {
  const setting = path.findLast((part) => typeof part === 'string') ?? '';
  return { setting, impact, privileges: [], summary, path };
}

function differences(
  subject: string,
  impact: ImmutableChange['impact'],
  comparisons: Comparison[],
): ImmutableChange[] {
  return comparisons
    .filter(([, from, to]) => from !== to)
    .map(([path, from, to, reason]) => {
      const key = path.findLast((part) => typeof part === 'string');
      const isAbsent = from === undefined || (from === false && key !== 'kubeProxy');
      const made = isAbsent ? `without \`${key}\`` : `with \`${key}: ${from}\``;
      return { ...immutable(impact, path, `${subject} was created ${made}. ${reason}`), from, to };
    });
}

function refuse(subject: string, remedy: string, comparisons: Comparison[]): ImmutableChange[] {
  return differences(subject, 'forbidden', comparisons).map((change) => {
    return { ...change, summary: `${change.summary} ${remedy}` };
  });
}

/** A cluster can gain an API address, and can correct it until every node uses it. */
function apiComparisons(
  cluster: PlannedCluster,
  { lifecycle }: Distribution,
  has: MachineRecord['cluster'],
  isEverywhere: boolean,
): Comparison[] {
  const { api } = cluster.spec;
  const refusal = lifecycle?.unsupportedChanges?.apiAddress;
  if (!isEverywhere && !refusal) return [];
  const reason = refusal ?? 'Its nodes and every kubeconfig depend on that setting.';
  const hasHaproxy = wantedCluster(cluster).balancer === 'haproxy';
  return [
    [['api', 'address'], has.apiAddress, api.address, reason],
    [['api', 'external'], has.balancer === 'external', api.external, reason],
    [['api', 'haproxy'], has.balancer === 'haproxy', hasHaproxy, reason],
  ];
}

function ipv6Comparisons(
  { ipv6: has }: MachineRecord['cluster'],
  { ipv6: wanted }: MachineRecord['cluster'],
  addressed: string,
): Comparison[] {
  const path = ['network', 'ipv6'];
  if (has && wanted) {
    const keys = ['podCidr', 'serviceCidr'] as const;
    return keys.map((key) => [[...path, key], has[key], wanted[key], addressed]);
  }
  const reason = "Dual stack cannot be turned on or off, since a Node's pod CIDRs are fixed.";
  const [from, to] = [has, wanted].map((one) => one && `{ podCidr: ${one.podCidr} }`);
  return [[path, from, to, reason]];
}

export function diffCluster(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: ObservedMachine[],
): ImmutableChange[] {
  const records = joinedNodes(machines).map(({ record }) => record.cluster);
  const [has] = records;
  // A cluster created outside Slipway is compared with its live settings instead.
  if (!has || records.every(({ joins }) => joins && joins === cluster.spec.join?.server)) return [];
  if (!cluster.spec.join && records.some(({ joins }) => joins)) return [];
  const { spec } = cluster;
  const { network } = spec;
  const wanted = wantedCluster(cluster);
  const addressed = 'Every pod and service has an address from those ranges.';
  const networked = 'Changing that setting would cut off every pod.';
  const stored = 'Its data cannot be moved.';
  return refuse(`the cluster ${has.name}`, REBUILD, [
    [['network', 'podCidr'], has.podCidr, network.podCidr, addressed],
    [['network', 'serviceCidr'], has.serviceCidr, network.serviceCidr, addressed],
    ...ipv6Comparisons(has, wanted, addressed),
    [['network', 'cni'], has.cni, network.cni, networked],
    [['network', 'kubeProxy'], has.kubeProxy, network.kubeProxy, networked],
    [['datastore'], has.datastore, wanted.datastore, stored],
    [['join', 'server'], has.joins, wanted.joins, 'A node can belong to only one cluster.'],
    ...apiComparisons(
      cluster,
      distribution,
      has,
      records.every(({ apiAddress }) => apiAddress) &&
        machines.every(({ record }) => !record.pendingApiAddress),
    ),
  ]);
}

function diffFixedSettings(desired: ComparedMachine, lifecycle: Lifecycle): ImmutableChange[] {
  const [has, wanted] = [desired.existing.record, desired.record];
  const { distribution } = has.cluster;
  // Before a machine has joined, these settings have not been used yet.
  if (has.cluster.joins || (!isManagedNode(desired) && !desired.existing.rejoins)) return [];
  const [was, is] = [has.digests.fixed ?? {}, wanted.digests.fixed ?? {}];
  const fixed = Object.keys({ ...was, ...is }).filter((key) => was[key] !== is[key]);
  if (fixed.length > 0) {
    const keys = listInWords(fixed.map((key) => `\`${key}\``));
    const message = `changing ${keys} would make nodes lose their data or their connection to each other. ${REBUILD}`;
    return [immutable('forbidden', [distribution], message)];
  }
  if (lifecycle.reconfiguration || !needsSettings(desired)) return [];
  const message = `the \`${distribution}\` settings and the API hostname are used only during installation. ${REBUILD}`;
  return [immutable('forbidden', [distribution], message)];
}

function diffForeignNode({
  machine,
  existing,
  record: wanted,
}: ComparedMachine): ImmutableChange[] {
  const has = existing.record;
  const differs =
    has.cluster.version !== wanted.cluster.version ||
    has.digests.node !== wanted.digests.node ||
    has.digests.distribution !== wanted.digests.distribution;
  if (!wanted.cluster.joins || !runsKubernetes(has.role) || has.stage === 'created' || !differs)
    return [];
  const message = `the version, settings, labels or taints changed for the pool ${has.pool}, but Slipway does not manage the cluster at ${wanted.cluster.joins}.`;
  const pool = machine.entry.path.slice(0, -1);
  return [{ ...immutable('new-machines-only', pool, message), setting: 'node' }];
}

function diffFixedDisk(desired: ComparedMachine, lifecycle: Lifecycle): ImmutableChange[] {
  const { origins, path } = desired.machine.entry;
  const { name, settings } = desired.existing.record;
  const [from, to] = [settings.diskGiB, desired.record.settings.diskGiB];
  if (to <= from || mayGrowDisk(desired, lifecycle)) return [];
  const summary = `the operating system of ${name} resizes its disk only at first boot.`;
  return [
    {
      ...immutable('new-machines-only', origins.diskGiB ?? path, summary),
      setting: 'disk',
      from,
      to,
    },
  ];
}

function staticAddress({ dhcp, address, prefix }: MachineRecord): string | undefined {
  return dhcp ? undefined : `${address}/${prefix}`;
}

/** Compared only if the spec sets `firmware`, because a template may use BIOS or UEFI. */
function firmwareComparison({ machine, existing }: ComparedMachine): Comparison[] {
  const { settings, origins } = machine.entry;
  if (!origins.firmware || existing.ref.type !== 'qemu' || existing.record.clone) return [];
  const has = existing.config.bios === 'ovmf' ? 'uefi' : 'bios';
  return [[origins.firmware, has, settings.firmware, 'It might not boot with other firmware.']];
}

export function nicComparisons({ machine, existing }: ComparedMachine): Comparison[] {
  const { origins, path } = machine.entry;
  return (existing.record.nics ?? []).flatMap((has): Comparison[] => {
    const wanted = machine.nics?.find(({ network }) => network === has.network);
    const at = networkPath(has.network);
    const reason = 'Slipway can add NICs, but cannot change or remove them.';
    if (!wanted) return [[origins.nics ?? [...path, 'nics'], has.network, undefined, reason]];
    return [
      ...(['bridge', 'vlan', 'mtu'] as const).map((key): Comparison => [
        [...at, key],
        has[key],
        wanted[key],
        reason,
      ]),
      ...FAMILIES.map((family): Comparison => [
        [...at, family === 'ipv4' ? 'addresses' : 'ipv6'],
        inFamily(has.addresses, family),
        inFamily(wanted.addresses, family),
        reason,
      ]),
    ];
  });
}

/**
 * `diffCluster` reports this for the nodes of a cluster that Slipway created. For a node that
 * joined an external cluster, the check waits for the takeover, so that a dual-stack control plane
 * can be added first.
 */
function ipv6Comparison({ existing: { record: has }, record }: ComparedMachine): Comparison[] {
  const isTakenOver = has.cluster.joins && !record.cluster.joins;
  if (runsKubernetes(has.role) && has.stage !== 'created' && !isTakenOver) return [];
  return [[['network', 'ipv6'], has.ipv6, record.ipv6, 'It gets its addresses at its first boot.']];
}

/** While one machine is being replaced, the others may still differ from the spec. */
export function diffImmutable(
  desired: ComparedMachine,
  lifecycle: Lifecycle,
  isReplacing: boolean,
): ImmutableChange[] {
  const { record: wanted, machine } = desired;
  const has = desired.existing.record;
  const { origins, path, settings, vmid } = machine.entry;
  const [was, is] = [has.settings, wanted.settings];
  const known = 'The cluster identifies the machine by that setting.';
  const apart = 'Moving machines one by one would cut them off from each other.';
  const shrunk = Math.min(was.diskGiB, is.diskGiB);
  const byReplacing: Comparison[] = [
    [
      origins.diskGiB ?? [...path, 'disk'],
      `${was.diskGiB}GiB`,
      `${shrunk}GiB`,
      'A disk cannot shrink.',
    ],
    [
      origins.storage ?? [...path, 'storage'],
      was.storage,
      settings.storage ?? was.storage,
      'Slipway does not move disks.',
    ],
    ...firmwareComparison(desired),
    ...nicComparisons(desired),
    ...ipv6Comparison(desired),
  ];
  return [
    ...refuse(has.name, ADD_ANOTHER, [
      [[...path, 'name'], has.name, wanted.name, known],
      [[...path, 'vmid'], has.vmid, vmid ?? has.vmid, 'Proxmox cannot renumber a guest.'],
      [[...path, 'address'], staticAddress(has), staticAddress(wanted), known],
      [[...path, 'mac'], has.mac, wanted.mac, 'Its network is configured for that MAC address.'],
      [
        origins.type ?? [...path, 'type'],
        was.type,
        is.type,
        'That change needs a different kind of machine.',
      ],
      [
        origins.arch ?? [...path, 'arch'],
        was.arch,
        is.arch,
        'That change needs a different kind of machine.',
      ],
    ]),
    ...refuse(has.name, REBUILD, [
      [['network', 'dhcp'], has.dhcp !== undefined, wanted.dhcp !== undefined, known],
      [[...networkPath(settings.network), 'bridge'], was.bridge, is.bridge, apart],
      [[...networkPath(settings.network), 'vlan'], was.vlan, is.vlan, apart],
    ]),
    ...(isReplacing
      ? differences(has.name, 'new-machines-only', byReplacing)
      : refuse(has.name, REPLACE, byReplacing)),
    ...diffFixedSettings(desired, lifecycle),
    ...diffFixedDisk(desired, lifecycle),
    ...diffForeignNode(desired),
  ];
}
