/** Installs the k3s binary directly and verifies its checksum. No remote script is run. */
import type { Preparation, Program } from '../../machines/preparation';
import { proxyDropIn } from '../../machines/proxy';
import type { GuestFile } from '../../machines/shell';
import { datastoreKind, KINE_LIMITS } from '../../services/datastore';
import { registryMirrors } from '../../spec/mirrors';
import type { ClusterSpec, Machine, Role } from '../../spec/model';
import type { PlannedCluster } from '../distribution';
import { rawSettings } from './config';
import { serviceName } from './descriptor';
import { registriesFile } from './registries';
import { releaseUrl } from './releases';

export const PROGRAM = '/usr/local/bin/k3s';
export const LINKED_PROGRAMS = ['kubectl', 'crictl', 'ctr'].map((name) => `/usr/local/bin/${name}`);

/** k3s has no flags for its built-in kine, which reads the environment. */
function kineDropIn(spec: ClusterSpec, role: Role): GuestFile[] {
  if (role !== 'control-plane' || !datastoreKind(spec)) return [];
  const content = `[Service]\nEnvironment=${KINE_LIMITS.join(' ')}\n`;
  return [{ path: '/etc/systemd/system/k3s.service.d/kine.conf', content, mode: '0644' }];
}

function unitFile(role: Role): GuestFile {
  const mode = role === 'control-plane' ? 'server' : 'agent';
  const content = `[Unit]
Description=k3s ${mode}
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
ExecStart=${PROGRAM} ${mode}
Restart=always
RestartSec=5
TimeoutStartSec=0
# Containers keep running while k3s restarts.
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNOFILE=1048576

[Install]
WantedBy=multi-user.target
`;
  return { path: `/etc/systemd/system/${serviceName(role)}.service`, content, mode: '0644' };
}

/** Tests an overlay mount, because support depends on the storage and on the host's ZFS. */
function chooseSnapshotter(): string[] {
  const trial = '/var/lib/rancher/slipway-trial';
  const layers = `lowerdir=${trial}/lower,upperdir=${trial}/upper,workdir=${trial}/work`;
  const folder = '/etc/rancher/k3s/config.yaml.d';
  return [
    `mkdir -p ${trial}/lower ${trial}/upper ${trial}/work ${trial}/merged ${folder}`,
    `if mount -t overlay -o ${layers} overlay ${trial}/merged; then`,
    `  umount ${trial}/merged`,
    'else',
    `  echo 'snapshotter: native' > ${folder}/50-snapshotter.yaml`,
    'fi',
    `rm -rf ${trial}`,
  ];
}

export function k3sProgram({ version }: PlannedCluster, machine: Machine): Program {
  const { arch } = machine.entry.settings;
  return {
    release: releaseUrl(version),
    asset: arch === 'amd64' ? 'k3s' : `k3s-${arch}`,
    sums: `sha256sum-${arch}.txt`,
    path: PROGRAM,
  };
}

export function k3sPreparation(cluster: PlannedCluster, machine: Machine): Preparation {
  const { spec } = cluster;
  const { type } = machine.entry.settings;
  const needsSnapshotter = type === 'lxc' && !('snapshotter' in rawSettings(spec, machine.role));
  return {
    files: [
      unitFile(machine.role),
      ...kineDropIn(spec, machine.role),
      ...registriesFile(registryMirrors(spec.mirrors), []),
      ...proxyDropIn(serviceName(machine.role), spec, machine),
    ],
    kubeletUnits: ['k3s.service', 'k3s-agent.service'],
    repositories: [],
    packages: [],
    programs: [k3sProgram(cluster, machine)],
    commands: [
      ...LINKED_PROGRAMS.map((path) => `ln -sf k3s ${path}`),
      ...(needsSnapshotter ? chooseSnapshotter() : []),
      'systemctl daemon-reload',
    ],
  };
}
