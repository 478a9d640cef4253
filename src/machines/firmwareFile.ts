/** A file on the host that QEMU passes to a VM through fw_cfg. Only root may configure this. */
import type { GuestConfig, OwnedGuest } from './owned';
import type { MachineRecord } from './record';
import type { Shell } from './shell';

/** The file contains the cluster's secrets. */
export function firmwareFileOf({ cluster, vmid }: MachineRecord): string {
  return `/var/lib/slipway/${cluster.name}-${vmid}.fw_cfg`;
}

export function hasFirmwareFile(record: MachineRecord, config: GuestConfig): boolean {
  return config.args?.includes(firmwareFileOf(record)) ?? false;
}

/** `args` is set first and removed last, so that it marks every VM that may have a file. */
export async function giveFirmwareFile(
  host: Shell,
  { record }: OwnedGuest,
  item: { name: string; content: string },
): Promise<void> {
  const path = firmwareFileOf(record);
  const args = `-fw_cfg name=${item.name},file=${path}`;
  await host.run(['qm', 'set', String(record.vmid), '--args', args]);
  await host.writeFile({ path, content: item.content, mode: '0600' });
}

export async function deleteFirmwareFile(host: Shell, record: MachineRecord): Promise<void> {
  await host.run(['rm', '-f', firmwareFileOf(record)]);
}

/** QEMU read the file when it started, and Proxmox drops the setting before the next start. */
export async function takeFirmwareFile(host: Shell, { record }: OwnedGuest): Promise<void> {
  await deleteFirmwareFile(host, record);
  await host.run(['qm', 'set', String(record.vmid), '--delete', 'args']);
}
