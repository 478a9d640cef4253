import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { GuestHardware } from '../../../src/simulator/guests/backend';
import { propertiesOf } from '../../../src/simulator/guests/scripted/documents';
import { run } from '../lab/programs';

/** Writes what Proxmox puts into a new container: its name, its address and its keys. */
export async function setUpLxc(hardware: GuestHardware, root: string): Promise<void> {
  const hostKey = join(root, 'etc/ssh/ssh_host_ed25519_key');
  // The name is written again at every start.
  if (existsSync(hostKey)) return writeFile(join(root, 'etc/hostname'), `${hardware.name}\n`);

  const { name: card, ip, gw } = propertiesOf(hardware.config.net0);
  const network = ['[Match]', `Name=${card}`, '[Network]', `Address=${ip}`, `Gateway=${gw}`];
  const files = {
    'etc/hostname': [hardware.name],
    'etc/hosts': ['127.0.0.1 localhost', `${ip.split('/')[0]} ${hardware.name}`],
    [`etc/systemd/network/${card}.network`]: [...network, 'IPv6AcceptRA=no'],
    'root/.ssh/authorized_keys': [hardware.authorizedKeys],
  };
  for (const [path, lines] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), `${lines.join('\n')}\n`);
  }
  await mkdir(dirname(hostKey));
  await run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', hostKey]);
}
