import { VOLUME_BACKUP } from '../../addons/csi/backupOption';
import { balancerKind } from '../../distributions/apiServer';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Lifecycle } from '../../distributions/lifecycle';
import {
  authorizedKeysDigest,
  digestOfEach,
  firstBootDigest,
  firstBootInput,
  type FirstBootInput,
  labelsAndTaintsDigest,
} from '../../machines/digests';
import { RECORD_FORMAT, type MachineRecord } from '../../machines/record';
import { datastoreKind } from '../../services/datastore';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import { digestOf } from '../../support/config';
import { secretKeysOf } from './secretKeys';

/** A new default applies only to new clusters. */
export function featuresOf(
  spec: ClusterSpec,
  distribution: Distribution,
  machines: { record: MachineRecord }[],
): string[] {
  if (machines.length === 0)
    return [...(distribution.features?.ofNewCluster(spec) ?? []), VOLUME_BACKUP];
  return [...new Set(machines.flatMap(({ record }) => record.cluster.features ?? []))];
}

export function wantedCluster({
  spec,
  version,
  features,
}: PlannedCluster): MachineRecord['cluster'] {
  const { podCidr, serviceCidr, ipv6, cni, kubeProxy } = spec.network;
  return {
    name: spec.name,
    distribution: spec.distribution,
    version,
    podCidr,
    serviceCidr,
    ...(ipv6 && { ipv6: { podCidr: ipv6.podCidr, serviceCidr: ipv6.serviceCidr } }),
    cni,
    kubeProxy,
    apiAddress: spec.api.address,
    apiHostname: spec.api.hostname,
    balancer: balancerKind(spec),
    datastore: datastoreKind(spec),
    joins: spec.join?.server,
    ...(features?.length ? { features } : {}),
  };
}

function nodeDigests(
  spec: ClusterSpec,
  distribution: Distribution,
  machine: Machine,
): Pick<MachineRecord['digests'], 'distribution' | 'fixed' | 'image'> {
  if (!runsKubernetes(machine.role)) return { distribution: '' };
  const { lifecycle } = distribution;
  const fixed = Object.entries(lifecycle?.settings?.fixed?.(spec) ?? {})
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, digestOf(value)] as const);
  return {
    distribution: digestOf(distribution.rawSettings(spec, machine)),
    fixed: fixed.length > 0 ? Object.fromEntries(fixed) : undefined,
    image: lifecycle?.settings?.image && digestOf(lifecycle.settings.image(spec, machine)),
  };
}

export function wantedSettings(
  spec: ClusterSpec,
  lifecycle: Lifecycle | undefined,
  { role, entry }: Machine,
): FirstBootInput {
  const joining = runsKubernetes(role) ? lifecycle?.settings?.join?.(spec) : undefined;
  return firstBootInput(spec, entry.settings, joining);
}

/** The record that a machine would get if it were created now with this VMID and storage. */
export function wantedRecord(
  cluster: PlannedCluster,
  distribution: Distribution,
  machine: Machine,
  { vmid, storage }: { vmid: number; storage: string },
): MachineRecord {
  const { spec } = cluster;
  const { name, pool, role, address, prefix, ipv6, mac, entry } = machine;
  const { type, arch, cpu, cpuType, memoryMiB, diskGiB, startOnBoot, tags, vm } = entry.settings;
  const { bridge, vlan, dhcp } = networkOf(spec, entry.settings);
  const firstBoot = wantedSettings(spec, distribution.lifecycle, machine);
  return {
    format: RECORD_FORMAT,
    vmid,
    name,
    pool,
    role,
    stage: 'created',
    requestedHost: entry.host,
    spec: { connection: spec.proxmox.connection },
    ...(spec.protect ? { protect: true } : {}),
    ...(dhcp ? { dhcp: { address, prefix } } : {}),
    ...(!dhcp || (distribution.setsOwnAddress && runsKubernetes(role)) ? { address, prefix } : {}),
    ...(ipv6 && { ipv6 }),
    mac,
    nics: machine.nics?.map((nic) => ({ ...nic })),
    secretKeys: runsKubernetes(role) ? secretKeysOf(spec) : undefined,
    cluster: wantedCluster(cluster),
    addressPools: role === 'control-plane' ? spec.addons.metallb?.addresses : undefined,
    settings: {
      type,
      arch,
      cpu,
      cpuType,
      memoryMiB,
      diskGiB,
      storage,
      bridge,
      vlan,
      startOnBoot,
      tags,
      ...(type === 'vm' && Object.keys(vm).length > 0 && { vm }),
    },
    digests: {
      firstBoot: firstBootDigest(firstBoot),
      firstBootSettings: digestOfEach(firstBoot),
      ...nodeDigests(spec, distribution, machine),
      node: labelsAndTaintsDigest(entry.settings),
      authorizedKeys: authorizedKeysDigest(spec),
    },
  };
}
