import { describeNewestBackup } from '../../operations/status/backupText';
import { clusterStatus, type ClusterStatus } from '../../operations/status/status';
import { identityOf } from '../../spec/identity';
import { formatVolumeSize } from '../../support/volumeSizes';
import { printable } from '../../support/lines';
import type { Invocation } from '../action';
import { loadSpec } from '../specFile';
import { print, printJson, table } from '../terminal';

const STATES = {
  ready: 'is ready',
  'not-ready': 'is not ready',
  unknown: 'is in an unknown state',
};

export function describeStatus(status: ClusterStatus): string {
  const volumes = (status.volumes ?? []).map(({ name, sizeGiB, volid, host }) => {
    return `Volume ${name}: ${formatVolumeSize(sizeGiB)}, ${volid}${host ? ` on ${host}` : ''}`;
  });
  const backup = status.backup ? [describeNewestBackup(status.backup)] : [];
  if (status.state === 'absent' || status.machines.length === 0) {
    const heading = `${status.name} has no machines that the Proxmox user or token can see.`;
    return printable([heading, ...volumes, ...backup, ...status.notes].join('\n'));
  }
  const facts = [status.distribution, status.version, status.server].filter(Boolean).join(' ');
  const heading = `${status.name} ${STATES[status.state]}${facts && `: ${facts}`}`;
  const rows = status.machines.map((machine) => {
    const { name, role, host, vmid, address, node, version } = machine;
    const state = machine.rebootRequired ? `${machine.status}, reboot required` : machine.status;
    return [name, role, host, vmid, address, state, node, version];
  });
  const foreignRows = (status.foreignNodes ?? []).map(({ name, role, address, node, version }) => {
    return [name, role, undefined, undefined, address, 'created elsewhere', node, version];
  });
  const machines = table([
    ['NAME', 'ROLE', 'HOST', 'VMID', 'ADDRESS', 'MACHINE', 'NODE', 'VERSION'],
    ...rows,
    ...foreignRows,
  ]);
  return printable([heading, machines, ...volumes, ...backup, ...status.notes].join('\n'));
}

export async function status(invocation: Invocation<{ check?: boolean }>): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const result = await clusterStatus(
    invocation.connect(),
    identityOf(file.spec),
    invocation.activity,
    { backups: { specFile: { spec: file.spec, specFolder: file.folder } } },
  );
  if (invocation.options.json) printJson(result);
  else print(describeStatus(result));
  return !invocation.options.check || result.state === 'ready';
}
