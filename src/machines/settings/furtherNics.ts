/** Sets the name and the address of a NIC that was hot-plugged into a running Debian machine. */
import type { Nic } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { toYaml } from '../../support/config';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { ethernetOf, interfaceOf } from '../networkInterface';
import type { Shell } from '../shell';

function awaitLink(shell: Shell, { mac }: Nic, activity: Activity): Promise<string> {
  const wait = {
    what: `${shell.machine} to detect the NIC ${mac}`,
    timeoutMs: MINUTE,
    hint: 'Restart the machine, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    const lines = (await shell.run(['ip', '-brief', 'link'])).split('\n');
    const [name] = lines.find((line) => line.includes(mac.toLowerCase()))?.split(/[@\s]/) ?? [];
    return name ?? new NotYet();
  });
}

/**
 * Proxmox hot-plugs a container's NIC with the bridge's MTU, regardless of the config. If it cannot
 * set an address, it only warns.
 */
export async function bringUpNic(shell: Shell, nic: Nic): Promise<void> {
  const name = interfaceOf(nic);
  const mtu = nic.mtu ? ['mtu', String(nic.mtu)] : [];
  await shell.run(['ip', 'link', 'set', 'dev', name, 'up', ...mtu]);
  for (const address of nic.addresses)
    await shell.run(['ip', 'address', 'replace', address, 'dev', name]);
}

/** For a VM. Avoids `netplan apply`, which would drop a virtual IP and CNI routes from eth0. */
export async function configureNic(shell: Shell, nic: Nic, activity: Activity): Promise<void> {
  const name = interfaceOf(nic);
  await shell.writeFile({
    path: `/etc/netplan/60-slipway-${name}.yaml`,
    content: toYaml({ network: { version: 2, ethernets: ethernetOf(nic) } }),
    mode: '0600',
  });
  await awaitLink(shell, nic, activity);
  // udev renames a link just after it appears.
  await shell.attempt(['udevadm', 'settle', '--timeout=30']);
  const link = await awaitLink(shell, nic, activity);
  if (link !== name) await shell.run(['ip', 'link', 'set', 'dev', link, 'down', 'name', name]);
  await bringUpNic(shell, nic);
}
