/** What Proxmox sets up in a container, which has no cloud-init. */
import { lanGateway, withLease } from './dhcp';
import { propertiesOf } from './documents';
import { joinLines, linesOf } from './shell/process';
import { hostKeyOf } from './sshd';
import type { Link, System } from './system';

const [sectionStart, sectionEnd] = ['# --- BEGIN PVE ---', '# --- END PVE ---'];

export function containerLinks(system: System): Link[] {
  const { cards, config } = system.guest.hardware;
  const keys = Object.keys(config).filter((key) => /^net\d+$/.test(key));
  return cards.map((card, index) => {
    const { name = 'eth0', ip = '', ip6 = '', gw } = propertiesOf(config[keys.sort()[index] ?? '']);
    const addresses = [ip, ip6].flatMap((cidr) => {
      const [address = '', prefix] = cidr.split('/');
      return prefix ? { address, prefix: Number(prefix) } : [];
    });
    const link: Link = {
      ...card,
      name,
      mac: card.mac.toLowerCase(),
      addresses,
      gateway: gw,
      // A container without a `nameserver` setting uses its host's name server.
      nameservers: (config.nameserver ?? lanGateway).split(/\s+/),
    };
    return ip === 'dhcp' ? withLease(link, system, link.mac) : link;
  });
}

/** Proxmox rewrites its own section of the hosts file at every start, and leaves the rest. */
function updateHostsFile({ files, addresses, hostname }: System): void {
  const lines = linesOf(files.readOptional('/etc/hosts') ?? '');
  const section = [sectionStart, `${addresses[0] ?? '127.0.1.1'} ${hostname}`, sectionEnd];
  const [start, end] = [lines.indexOf(sectionStart), lines.indexOf(sectionEnd)];
  if (start < 0 || end < start) lines.push(...section);
  else lines.splice(start, end - start + 1, ...section);
  files.write('/etc/hosts', joinLines(lines));
}

export function setUpContainer(system: System): void {
  const { files, guest } = system;
  const { name, authorizedKeys } = guest.hardware;
  files.write('/etc/hostname', `${name.split('.')[0]}\n`);
  system.links = containerLinks(system);
  updateHostsFile(system);
  const { searchdomain } = guest.hardware.config;
  const servers = system.links[0]?.nameservers.map((address) => `nameserver ${address}`) ?? [];
  const search = searchdomain ? [`search ${searchdomain}`] : [];
  files.write('/etc/resolv.conf', joinLines([sectionStart, ...search, ...servers, sectionEnd]));
  hostKeyOf(files);
  if (!authorizedKeys || files.exists('/root/.ssh')) return;
  const keys = joinLines([sectionStart, authorizedKeys.trimEnd(), sectionEnd]);
  files.put('/root/.ssh/authorized_keys', keys, { mode: 0o600 });
  files.setAttributes('/root/.ssh', { mode: 0o700 });
}
