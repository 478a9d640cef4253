/** CentOS Stream CoreOS. Ignition runs on the first boot, before any file in its config exists. */
import type { CoreOsPlatform } from '../../../okdReleases';
import { agentUnit } from '../agent';
import { firewall } from '../daemons/firewall';
import { resolveName } from '../daemons/nameServer';
import { withLease } from '../dhcp';
import { readIso } from '../iso';
import { connect } from '../network';
import { installPackage } from '../packages';
import { linesOf, ProgramError, spend } from '../shell/process';
import { runningSystems, type Link, type System } from '../system';
import { runGetty } from '../terminal/login';
import { assetsFile, ticketFile, type Assets, type Ticket } from './cluster';
import { applyConfig, contentOf, readConfig, type IgnitionConfig } from './ignition';
import { logTo, persist } from './journal';
import { runBootstrap, runOkdNode } from './node';

const ignitedMarker = '/etc/.ignition-result.json';
const profiles = '/etc/NetworkManager/system-connections';

function hasOldCpu({ guest }: System): boolean {
  return /^(cputype=)?((kvm|qemu)(32|64)|x86-64-v2)/.test(guest.hardware.config.cpu ?? 'kvm64');
}

function bareLinks({ guest }: System): Link[] {
  return guest.hardware.cards.map((card, index) => {
    const name = `ens${18 + index}`;
    return { ...card, name, mac: card.mac.toLowerCase(), addresses: [], nameservers: [] };
  });
}

/** A dnsmasq on the same network segment responds before the default DHCP server. */
function askDhcp(system: System, link: Link): Link {
  const offer = runningSystems(system.world)
    .filter(({ links }) =>
      links.some(({ bridge, vlan }) => bridge === link.bridge && vlan === link.vlan),
    )
    .map(({ listeners }) => listeners.get(53)?.offers?.get(link.mac))
    .find(Boolean);
  if (offer) return { ...link, ...offer };
  const leased = withLease(link, system, link.mac);
  return link.bridge === firewall.bridge ? { ...leased, nameservers: [firewall.address] } : leased;
}

/** NetworkManager ignores a profile that other users can read. */
function configure(system: System, link: Link): Link {
  const { files } = system;
  const profile = (files.exists(profiles) ? files.list(profiles) : [])
    .filter((path) => files.stat(path)?.mode === 0o600)
    .map(
      (path) =>
        new Map(linesOf(files.read(path)).map((line) => line.split('=') as [string, string])),
    )
    .find((settings) => settings.get('mac-address')?.toLowerCase() === link.mac);
  const [address, prefix, gateway] = profile?.get('address1')?.split(/[/,]/) ?? [];
  if (!address) return askDhcp(system, link);
  const nameservers = profile?.get('dns')?.split(';').filter(Boolean) ?? [];
  return { ...link, addresses: [{ address, prefix: Number(prefix) }], gateway, nameservers };
}

function givenConfig({ guest: { hardware } }: System, platform: CoreOsPlatform): string {
  if (platform === 'qemu') {
    const text = hardware.firmwareFiles?.['opt/com.coreos/config'];
    if (text) return text;
    throw new ProgramError('QEMU firmware config was not found. Ignoring...');
  }
  const drives = hardware.cdroms.map(({ bytes }) => readIso(bytes));
  const drive = drives.find((image) => image?.label === 'config-2');
  const text = drive?.files.get('openstack/latest/user_data')?.toString();
  if (text) return text;
  throw new ProgramError('config drive ("/dev/disk/by-label/config-2") not found. Waiting...');
}

function fetchConfig(system: System, source: string, { ignition }: IgnitionConfig): IgnitionConfig {
  const { hostname, port, pathname } = new URL(source);
  system.links = bareLinks(system).map((link) => askDhcp(system, link));
  const server = connect(system, resolveName(system, hostname), Number(port)).configServer;
  const trusted = ignition.security?.tls.certificateAuthorities.map((one) => contentOf(one.source));
  if (!trusted?.includes(server?.authority() ?? ''))
    throw new ProgramError('x509: certificate signed by unknown authority');
  const text = server?.configAt(pathname);
  if (text) return readConfig(text);
  throw new ProgramError('GET result: Internal Server Error');
}

async function ignite(system: System, platform: CoreOsPlatform): Promise<void> {
  const log = logTo(system, 'ignition');
  const config = readConfig(await persist(system, log, () => givenConfig(system, platform)));
  for (const { source } of config.ignition.config?.merge ?? []) {
    log(`GET ${source}: attempt #1`);
    applyConfig(system, await persist(system, log, () => fetchConfig(system, source, config)));
  }
  applyConfig(system, config);
  system.files.put('/etc/sudoers.d/coreos-sudo-group', 'core ALL=(ALL) NOPASSWD: ALL\n');
  system.files.makeFolders('/var/tmp');
  installPackage(system, 'qemu-guest-agent');
  system.files.put(ignitedMarker, '{}');
  log('Ignition finished successfully');
}

export async function bootCoreOs(system: System, platform: CoreOsPlatform): Promise<void> {
  const { files, console, systemd } = system;
  console.print(`[    0.000000] Command line: ignition.platform.id=${platform}\n`);
  if (hasOldCpu(system))
    return console.print('Fatal glibc error: CPU does not support x86-64-v3\n');
  await spend(system.process(), 'guestBoot');
  if (!files.exists(ignitedMarker)) await ignite(system, platform);

  system.links = bareLinks(system).map((link) => configure(system, link));
  void systemd.start('ssh.service');
  if (system.guest.hasAgentDevice) void systemd.start(agentUnit);
  void runGetty(system, console.attach(), 'ttyS0');
  const [assets, ticket] = [files.readOptional(assetsFile), files.readOptional(ticketFile)];
  if (assets) await runBootstrap(system, JSON.parse(assets) as Assets);
  else if (ticket) await runOkdNode(system, JSON.parse(ticket) as Ticket);
}
