import type { ProxmoxClient } from '../../proxmox/client';
import { createContainer } from '../../proxmox/containers';
import { withoutNestingWarning } from '../../proxmox/nestingWarning';
import { formatProperties } from '../../proxmox/properties';
import type { ClusterSpec, ExtraDisk } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError } from '../../support/errors';
import { markedKeys } from '../authorizedKeys';
import { NETWORK_INTERFACE } from '../networkInterface';
import type { OwnedGuest } from '../owned';
import { writeRecord, type MachineRecord } from '../record';
import { taskOptions } from '../taskOptions';
import type { Parameters } from '../vm/hardware';

export interface ContainerRequest {
  spec: ClusterSpec;
  record: MachineRecord;
  host: string;
  imageVolid: string;
  extraDisks: ExtraDisk[];
  isPrivileged: boolean;
  publicKey: string;
}

function networkCard({ spec: { network }, record }: ContainerRequest): string {
  return formatProperties({
    name: NETWORK_INTERFACE,
    bridge: network.bridge,
    hwaddr: record.mac,
    ip: network.dhcp ? 'dhcp' : `${record.address}/${record.prefix}`,
    gw: network.dhcp ? undefined : network.gateway,
    tag: network.vlan,
    mtu: network.mtu,
  });
}

function createParameters(order: ContainerRequest): Parameters {
  const { spec, record, isPrivileged } = order;
  const { settings } = record;
  const mountPoints = order.extraDisks.map(
    ({ storage = settings.storage, sizeGiB, mount }, index) => {
      return [
        `mp${index}`,
        `${storage}:${sizeGiB},${formatProperties({ mp: mount, backup: 1 })}`,
      ] as const;
    },
  );
  return {
    ostemplate: order.imageVolid,
    hostname: record.name,
    description: writeRecord(record),
    pool: spec.proxmox.pool,
    cores: settings.cpu,
    memory: settings.memoryMiB,
    swap: 0,
    rootfs: `${settings.storage}:${settings.diskGiB}`,
    ...Object.fromEntries(mountPoints),
    onboot: Number(settings.startOnBoot),
    net0: networkCard(order),
    nameserver: spec.network.dns.join(' ') || undefined,
    searchdomain: spec.network.domain,
    'ssh-public-keys': [order.publicKey, ...markedKeys(spec.ssh.authorizedKeys)].join('\n'),
    unprivileged: Number(!isPrivileged),
    // systemd needs nesting. Only root may set it on a privileged container, whose raw keys cover it.
    features: isPrivileged ? undefined : 'nesting=1',
  };
}

export async function createFromTemplate(
  client: ProxmoxClient,
  order: ContainerRequest,
  activity: Activity,
): Promise<OwnedGuest> {
  const { host, record } = order;
  const options = taskOptions(activity);
  try {
    await createContainer(
      client,
      host,
      record.vmid,
      createParameters(order),
      // A privileged container gets its raw keys before it first starts.
      order.isPrivileged ? withoutNestingWarning(options) : options,
    );
  } catch (error) {
    if (!/unsupported debian version/i.test(messageOf(error))) throw error;
    throw new SlipwayError(`${host} is too old for Debian 13 containers.`, {
      evidence: messageOf(error),
      hint: 'Update its packages, to pve-container 5.3.1 or 6.0.10 at least, then apply again.',
    });
  }
  return { ref: { vmid: record.vmid, host, type: 'lxc' }, record };
}
