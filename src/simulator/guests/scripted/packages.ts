import { accessFileOf } from './daemons/postgres';
import { defaultAccessRules } from './daemons/postgresAccess';
import { unitFile } from './image';
import { executableOf } from './shell/execute';
import type { System, World } from './system';
import { addUser } from './users';

interface Package {
  /** Installed in /usr/bin. */
  programs?: string[];
  /** Installed in /usr/sbin. */
  daemons?: string[];
  files?: Record<string, string>;
  depends?: string[];
  setUp?(system: System, version: string): void;
  /** Enabled and started on installation. */
  service?: string;
}

const units = '/usr/lib/systemd/system';
const atBoot = ['[Install]', 'WantedBy=multi-user.target'];

function containerd(config: string): Package {
  const unit = unitFile('containerd container runtime', '/usr/bin/containerd', ...atBoot);
  return {
    programs: ['containerd', 'ctr'],
    files: { [`${units}/containerd.service`]: unit, '/etc/containerd/config.toml': config },
    service: 'containerd.service',
  };
}

const kernelPackage = 'linux-image-cloud';

function askForReboot({ files }: System): void {
  files.put('/run/reboot-required', '');
}

/** The packages whose contents are simulated. Other packages are only recorded as installed. */
const packages: Record<string, Package | undefined> = {
  'qemu-guest-agent': {
    programs: ['qemu-ga'],
    files: {
      [`${units}/qemu-guest-agent.service`]: unitFile('QEMU Guest Agent', '/usr/bin/qemu-ga'),
    },
  },
  containerd: containerd(
    'version = 2\n[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "/usr/lib/cni"\n',
  ),
  'containerd.io': containerd('disabled_plugins = ["cri"]\n'),
  'dnsmasq-base': { daemons: ['dnsmasq'] },
  age: { programs: ['age'] },
  'postgresql-client': { programs: ['pg_dump', 'psql'] },
  curl: { programs: ['curl'] },
  sudo: { programs: ['sudo'] },
  haproxy: {
    daemons: ['haproxy'],
    files: {
      [`${units}/haproxy.service`]: unitFile(
        'HAProxy Load Balancer',
        '/usr/sbin/haproxy -f /etc/haproxy/haproxy.cfg',
        ...atBoot,
      ),
      '/etc/haproxy/haproxy.cfg': 'global\n\tdaemon\n\ndefaults\n\tmode\thttp\n',
    },
    service: 'haproxy.service',
  },
  keepalived: {
    daemons: ['keepalived'],
    files: {
      [`${units}/keepalived.service`]: unitFile(
        'Keepalive Daemon (LVS and VRRP)',
        '/usr/sbin/keepalived',
        'ConditionFileNotEmpty=/etc/keepalived/keepalived.conf',
        ...atBoot,
      ),
      '/etc/keepalived/keepalived.conf.sample': '',
    },
    service: 'keepalived.service',
  },
  postgresql: {
    programs: ['pg_dump', 'pg_restore', 'postgres', 'psql'],
    files: {
      [`${units}/postgresql.service`]: unitFile(
        'PostgreSQL RDBMS',
        '/usr/bin/postgres',
        'User=postgres',
        ...atBoot,
      ),
    },
    setUp({ files, guest }) {
      addUser(files, 'postgres');
      if (files.exists(accessFileOf(guest))) return;
      files.put(accessFileOf(guest), defaultAccessRules, { owner: 'postgres', mode: 0o640 });
    },
    service: 'postgresql.service',
  },
  // On a minimal Debian, nothing reports that a new kernel needs a reboot.
  [kernelPackage]: {
    setUp({ files, guest }, version) {
      const release = `${version.replace(/-.*/, '')}+deb13-${guest.architecture}`;
      files.put(`/boot/vmlinuz-${release}`, '');
    },
  },
  dbus: { setUp: askForReboot },
  // Represents the Ubuntu packages that also request a reboot when they are upgraded.
  apparmor: { setUp: (system) => system.guest.packages.has('apparmor') && askForReboot(system) },
  kubeadm: { programs: ['kubeadm'], depends: ['cri-tools'] },
  kubectl: { programs: ['kubectl'] },
  kubelet: {
    programs: ['kubelet'],
    depends: ['kubernetes-cni'],
    files: {
      [`${units}/kubelet.service`]: unitFile(
        'kubelet: The Kubernetes Node Agent',
        '/usr/bin/kubelet',
        ...atBoot,
      ),
    },
  },
  'kubernetes-cni': { files: { '/opt/cni/bin/bridge': executableOf('bridge') } },
};

const plainDebianPackages = `age apparmor apt-transport-https bash-completion ca-certificates ceph-common
  chrony cifs-utils conntrack cryptsetup curl dmsetup dnsmasq-base dnsutils ethtool fail2ban git gnupg gpg haproxy htop
  iotop ipset iptables ipvsadm jq keepalived less lvm2 multipath-tools nano nfs-common nftables nvme-cli
  open-iscsi openssl postgresql postgresql-client python3 qemu-guest-agent rsync smartmontools socat sudo tcpdump tmux
  unattended-upgrades unzip vim wget wireguard wireguard-tools xfsprogs`;

/** The simulated part of Debian's archive, as pairs of name and version. */
export const debianPackages: [string, string][] = [
  ['containerd', '1.7.24~ds1-6'],
  ...plainDebianPackages.split(/\s+/).map((name): [string, string] => [name, '1.0-1']),
];

const published = new WeakMap<World, [string, string][]>();

/** Adds a newer version to Debian's archive. */
export function publishPackage(world: World, name: string, version: string): void {
  published.set(world, [...publishedPackages(world), [name, version]]);
}

export function publishedPackages(world: World): [string, string][] {
  return published.get(world) ?? [];
}

/** Includes the packages that came with the image. */
export function installedPackages({ guest }: System): Map<string, string> {
  const inImage = ['libc6', 'dbus', 'tzdata', ...(guest.isContainer ? [] : [kernelPackage])];
  return new Map([...inImage.map((name) => [name, '1.0-1'] as const), ...guest.packages]);
}

export function dependenciesOf(name: string): string[] {
  return packages[name]?.depends ?? [];
}

export function installPackage(system: System, name: string, version = '1.0-1'): void {
  const { files, systemd, guest } = system;
  const { programs = [], daemons = [], files: contents = {}, service } = packages[name] ?? {};
  const upstreamVersion = `v${version.split(/[~-]/)[0]}`;
  for (const program of [...programs, ...daemons]) {
    const path = `/usr/${daemons.includes(program) ? 'sbin' : 'bin'}/${program}`;
    files.put(path, executableOf(program, upstreamVersion), { mode: 0o755 });
  }
  for (const [path, content] of Object.entries(contents)) {
    const isEditedConfig = path.startsWith('/etc/') && files.exists(path);
    if (!isEditedConfig) files.put(path, content);
  }
  packages[name]?.setUp?.(system, version);
  guest.packages.set(name, version);
  if (!service) return;
  systemd.enable(service);
  void systemd.start(service);
}
