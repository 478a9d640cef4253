/** A k3s server that was removed from etcd rejoins by itself, because it still has the token. */
import type { Shell } from '../../machines/shell';
import { isIpv4 } from '../../spec/addresses';

export const FENCE_UNIT = 'slipway-fence.service';
const UNIT_FILE = `/etc/systemd/system/${FENCE_UNIT}`;
// systemd-networkd deletes routes that it did not create, unless they are marked as the kernel's.
const CLEAR = 'ip route flush type blackhole proto kernel';

function unitFor(addresses: string[]): string {
  return [
    '[Unit]',
    'Description=Keeps the servers of a lost Proxmox host out of etcd',
    'Before=k3s.service',
    '',
    '[Service]',
    'Type=oneshot',
    `ExecStart=${CLEAR}`,
    ...addresses.map((address) => `ExecStart=ip route replace blackhole ${address} proto kernel`),
    '',
    '[Install]',
    'WantedBy=multi-user.target',
    '',
  ].join('\n');
}

/** Drops all traffic to exactly these addresses, now and after a reboot. */
export async function blockServers(shell: Shell, recorded: string[]): Promise<void> {
  // Anyone who may edit a guest's notes can write anything into its record.
  const addresses = recorded.filter(isIpv4);
  if (addresses.length > 0) {
    await shell.writeFile({ path: UNIT_FILE, content: unitFor(addresses), mode: '0644' });
    await shell.run(['systemctl', 'daemon-reload']);
    await shell.run(['systemctl', 'enable', FENCE_UNIT]);
    await shell.run(['systemctl', 'restart', FENCE_UNIT]);
  } else if (await shell.exists(UNIT_FILE)) {
    await shell.run(CLEAR.split(' '));
    await shell.run(['systemctl', 'disable', FENCE_UNIT]);
    await shell.run(['rm', '-f', UNIT_FILE]);
  }
}
