import type { ProxmoxClient } from '../../proxmox/client';
import { createContainer } from '../../proxmox/containers';
import { withoutNestingWarning } from '../../proxmox/nestingWarning';
import { formatProperties } from '../../proxmox/properties';
import type { ClusterSpec, ExtraDisk, Network } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError } from '../../support/errors';
import { markedKeys } from '../authorizedKeys';
import type { OwnedGuest } from '../owned';
import { writeRecord, type MachineRecord } from '../record';
import { createParams } from '../settings/registry';
import type { Parameters } from '../settings/setting';
import { taskOptions } from '../taskOptions';

export interface ContainerRequest {
  spec: ClusterSpec;
  /** The network of the first NIC. */
  network: Network;
  record: MachineRecord;
  host: string;
  imageVolid: string;
  extraDisks: ExtraDisk[];
  isPrivileged: boolean;
  publicKey: string;
}

function createParameters(request: ContainerRequest): Parameters {
  const { spec, network, record, isPrivileged } = request;
  const { settings } = record;
  const mountPoints = request.extraDisks.map(
    ({ storage = settings.storage, sizeGiB, mount }, index) => {
      return [
        `mp${index}`,
        `${storage}:${sizeGiB},${formatProperties({ mp: mount, backup: 1 })}`,
      ] as const;
    },
  );
  return {
    ostemplate: request.imageVolid,
    ...createParams(record, network),
    description: writeRecord(record),
    pool: spec.proxmox.pool,

    swap: 0,
    rootfs: `${settings.storage}:${settings.diskGiB}`,
    ...Object.fromEntries(mountPoints),

    nameserver: network.dns.join(' ') || undefined,
    searchdomain: network.domain,
    'ssh-public-keys': [request.publicKey, ...markedKeys(spec.ssh.authorizedKeys)].join('\n'),
    unprivileged: Number(!isPrivileged),
    // systemd needs nesting. On a privileged container only root may set it, but raw keys cover it.
    features: isPrivileged ? undefined : 'nesting=1',
  };
}

export async function createFromTemplate(
  client: ProxmoxClient,
  request: ContainerRequest,
  activity: Activity,
): Promise<OwnedGuest> {
  const { host, record } = request;
  const options = taskOptions(activity);
  try {
    await createContainer(
      client,
      host,
      record.vmid,
      createParameters(request),
      // A privileged container gets its raw keys before it first starts.
      request.isPrivileged ? withoutNestingWarning(options) : options,
    );
  } catch (error) {
    if (!/unsupported debian version/i.test(messageOf(error))) throw error;
    throw new SlipwayError(`${host} is too old for Debian 13 containers.`, {
      evidence: messageOf(error),
      hint: 'Update the host to at least pve-container 5.3.1 or 6.0.10, then apply again.',
    });
  }
  return { ref: { vmid: record.vmid, host, type: 'lxc' }, record };
}
