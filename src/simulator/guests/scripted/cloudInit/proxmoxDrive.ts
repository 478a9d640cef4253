/** The seed that Proxmox generates from a VM's config and writes to its `cloudinit` drive. */
import { createHash } from 'node:crypto';
import { stringify } from 'yaml';
import type { GuestHardware } from '../../backend';
import { propertiesOf } from '../documents';
import { lanGateway } from '../dhcp';
import { linesOf } from '../shell/process';
import type { Seed } from './seed';

export function proxmoxDriveSlot({ config }: GuestHardware): string | undefined {
  return Object.keys(config).find(
    (key) => /^(ide|sata|scsi)\d+$/.test(key) && /[:-]cloudinit\b/.test(config[key] ?? ''),
  );
}

function networkConfigOf({ config, cards: [card] }: GuestHardware): string {
  const { ip = 'dhcp', gw } = propertiesOf(config.ipconfig0);
  const fixed = {
    addresses: [ip],
    routes: gw ? [{ to: 'default', via: gw }] : [],
    nameservers: { addresses: (config.nameserver ?? lanGateway).split(/\s+/) },
  };
  const eth0 = {
    match: { macaddress: card?.mac.toLowerCase() ?? '' },
    'set-name': 'eth0',
    ...(ip === 'dhcp' ? { dhcp4: true } : fixed),
  };
  return stringify({ version: 2, ethernets: { eth0 } }, { version: '1.1' });
}

export function proxmoxSeed(hardware: GuestHardware): Seed {
  const { name, config } = hardware;
  const settings = {
    hostname: name.split('.')[0],
    manage_etc_hosts: true,
    user: config.ciuser,
    password: config.cipassword,
    ssh_authorized_keys: linesOf(decodeURIComponent(config.sshkeys ?? '')),
  };
  const userData = `#cloud-config\n${stringify(settings, { version: '1.1' })}`;
  const networkConfig = networkConfigOf(hardware);
  const digest = createHash('sha1').update(userData + networkConfig);
  return { metaData: `instance-id: "${digest.digest('hex')}"\n`, userData, networkConfig };
}
