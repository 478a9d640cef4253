/** Installs the k3s release itself, checked against its checksum, and not through a remote script. */
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { installProgram, type Preparation } from '../../machines/preparation';
import { proxyDropIn, updateProxy } from '../../machines/proxy';
import { readOptional, updateFiles } from '../../machines/settings/managedFiles';
import type { GuestFile } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import { datastoreKind, KINE_LIMITS } from '../../services/datastore';
import type { ClusterSpec, Machine, Mirrors, Role } from '../../spec/model';
import { toYaml } from '../../support/config';
import type { PlannedCluster } from '../distribution';
import type { ContainerRuntime } from '../lifecycle';
import { rawSettings } from './config';
import { serviceName } from './descriptor';
import { releaseUrl } from './releases';

export const PROGRAM = '/usr/local/bin/k3s';
const REGISTRIES = '/etc/rancher/k3s/registries.yaml';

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

function registriesFile({ registries }: Mirrors): GuestFile[] {
  const mirrors = Object.entries(registries).map(
    ([name, url]) => [name, { endpoint: [url] }] as const,
  );
  if (mirrors.length === 0) return [];
  const content = toYaml({ mirrors: Object.fromEntries(mirrors) });
  return [{ path: REGISTRIES, content, mode: '0600' }];
}

const ownRegistriesSchema = z.strictObject({
  mirrors: z.record(z.string(), z.strictObject({ endpoint: z.tuple([z.string()]) })),
});

/** Undefined for a file that has more than Slipway writes. */
function ownRegistries(content: string): Record<string, string> | undefined {
  const document = parseDocument(content);
  if (document.errors.length > 0) return undefined;
  const mirrors = ownRegistriesSchema.safeParse(document.toJS()).data?.mirrors;
  if (!mirrors) return undefined;
  return Object.fromEntries(
    Object.entries(mirrors).map(([name, { endpoint }]) => [name, endpoint[0]]),
  );
}

/** containerd is part of k3s, which writes its config at each start. */
export const k3sRuntime: ContainerRuntime = {
  rereadsRegistries: false,

  readRegistries: async (shell) => ownRegistries(await readOptional(shell, REGISTRIES)) ?? {},

  writeRegistries: ({ mirrors }, { shell }) =>
    updateFiles(shell, {
      wanted: registriesFile(mirrors),
      earlierPaths: [REGISTRIES],
      isOurs: (content) => ownRegistries(content) !== undefined,
    }),

  async restart(spec, { shell, machine }, activity) {
    await updateProxy(shell, serviceName(machine.role), spec, machine);
    await startUnit(shell, serviceName(machine.role), activity);
  },
};

/** Whether overlay mounts work depends on the storage and on the host's ZFS, so it is tried. */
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

export function installK3s({ spec, version }: PlannedCluster, machine: Machine): string[] {
  const { arch } = machine.entry.settings;
  const program = {
    release: releaseUrl(version),
    asset: arch === 'amd64' ? 'k3s' : `k3s-${arch}`,
    sums: `sha256sum-${arch}.txt`,
    path: PROGRAM,
  };
  return installProgram(program, spec.mirrors);
}

export function k3sPreparation(cluster: PlannedCluster, machine: Machine): Preparation {
  const { spec } = cluster;
  const { type } = machine.entry.settings;
  const needsSnapshotter = type === 'lxc' && !('snapshotter' in rawSettings(spec, machine.role));
  return {
    files: [
      unitFile(machine.role),
      ...kineDropIn(spec, machine.role),
      ...registriesFile(spec.mirrors),
      ...proxyDropIn(serviceName(machine.role), spec, machine),
    ],
    kubeletUnits: ['k3s.service', 'k3s-agent.service'],
    repositories: [],
    packages: [],
    commands: [
      ...installK3s(cluster, machine),
      ...['kubectl', 'crictl', 'ctr'].map((name) => `ln -sf k3s /usr/local/bin/${name}`),
      ...(needsSnapshotter ? chooseSnapshotter() : []),
      'systemctl daemon-reload',
    ],
  };
}
