/** Read-only checks for anything that prevents a container from becoming a node. */
import { withLinks } from '../../engine/connections/guestLinks';
import type { Reading } from '../../engine/observe/discovery';
import { error } from '../../engine/problems';
import { enterContainer, HOST_KEY_FILE } from '../../machines/access/proxmoxShell';
import type { Session } from '../../machines/access/session';
import { readRecordCopy } from '../../machines/container/adopted';
import {
  existingPaths,
  linksInTheWay,
  occupiedPaths,
  type Footprint,
} from '../../machines/container/footprint';
import type { MachineRecord } from '../../machines/record';
import { rootDiskOf } from '../../machines/settings/disk';
import { readOptional } from '../../machines/settings/managedFiles';
import { macOf } from '../../machines/settings/nic';
import { createParams } from '../../machines/settings/registry';
import type { Shell } from '../../machines/shell';
import { answersSsh } from '../../net/probe';
import { getRunningConfig, getStatus } from '../../proxmox/guestState';
import { parseProperties } from '../../proxmox/properties';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import type { Activity } from '../../support/activity';
import { throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { SECOND } from '../../support/wait';

const SYSTEMS = ['debian', 'ubuntu'];
/** Traces of any Kubernetes installation. The spec's distribution adds its own files to these. */
const KUBERNETES_PATHS = [
  ...['/etc/kubernetes', '/usr/bin/kubelet', '/usr/local/bin/kubelet'],
  ...['/var/lib/rancher/rke2', '/var/lib/k0s', '/var/snap/microk8s'],
];
const NO_ROOT_LOGIN = /^(permitrootlogin (no|forced-commands-only)|pubkeyauthentication no)$/m;

export function labelOf({ guest }: Reading): string {
  return `Container ${guest.vmid} on ${guest.host}`;
}

function refusals(reading: Reading, faults: (string | false | undefined)[]): Problem[] {
  return faults.flatMap((fault) => (fault ? error(['name'], `${labelOf(reading)} ${fault}`) : []));
}

export function inContainer<T>(
  session: Session,
  { guest: { vmid, host }, config }: Reading,
  activity: Activity,
  work: (shell: Shell) => Promise<T>,
): Promise<T> {
  const container = { vmid, name: `container ${vmid}`, mac: macOf(config) ?? '' };
  return withLinks(session, async (links) =>
    work(await enterContainer(links.hostShell(host, activity), container, activity)),
  );
}

export async function checkState(
  { client }: Session,
  reading: Reading,
  { signal }: Activity,
): Promise<Problem[]> {
  const { guest, config } = reading;
  const [{ status, isHaManaged }, inForce] = await Promise.all([
    getStatus(client, guest, signal),
    getRunningConfig(client, guest, signal),
  ]);
  const pending = Object.keys({ ...config, ...inForce }).filter(
    (key) => key !== 'digest' && config[key] !== inForce[key],
  );
  return refusals(reading, [
    config.unprivileged === '1' &&
      'is unprivileged, but a node must be privileged. Proxmox cannot convert it in place. Back it up, and restore it with the privilege level Privileged.',
    status !== 'running' && 'is not running, so Slipway cannot inspect it. Start it.',
    isHaManaged &&
      'is managed by Proxmox HA, which could move it to a host that is not prepared for a node. Remove it under Datacenter > HA.',
    pending.length > 0 &&
      `has pending changes to ${listInWords(pending)}, which would take effect during adoption. Restart the container, or revert the changes.`,
  ]);
}

/** Slipway does not change the first NIC, because the container's other services depend on it. */
function networkFault(
  spec: ClusterSpec,
  machine: Machine,
  record: MachineRecord,
  net0 = '',
): string {
  const has = parseProperties(net0);
  const network = networkOf(spec, machine.entry.settings);
  if (network.dhcp) return 'cannot join a cluster with `network.dhcp`. Use static addresses.';
  const wanted: Partial<typeof has> = {
    tag: undefined,
    link_down: has.link_down === '0' ? '0' : undefined,
    ...parseProperties(String(createParams(record, network).net0)),
  };
  const keys = Object.keys(wanted).filter(
    (key) => has[key]?.toLowerCase() !== wanted[key]?.toLowerCase(),
  );
  if (keys.length === 0) return '';
  const describe = (values: typeof wanted): string =>
    listInWords(keys.map((key) => (values[key] ? `${key}=${values[key]}` : `no ${key}`)));
  return `has ${describe(has)} in net0, but ${machine.name} needs ${describe(wanted)}. Change the container's network in Proxmox, or the spec.`;
}

/** Slipway makes no change to an adopted container that it could not revert. */
export function checkFit(
  spec: ClusterSpec,
  machine: Machine,
  record: MachineRecord,
  reading: Reading,
): Problem[] {
  const { guest, config } = reading;
  const { name, entry } = machine;
  const { settings } = entry;
  const { storage, sizeGiB = 0 } = rootDiskOf(config) ?? {};
  const differs = (key: string, has: unknown, wanted: unknown): string | false =>
    wanted !== undefined &&
    wanted !== has &&
    `does not match \`${key}: ${wanted as string}\` of ${name}. Set \`${key}: ${has as string}\` in the spec.`;
  return refusals(reading, [
    differs('type', 'lxc', settings.type),
    differs('arch', config.arch ?? 'amd64', settings.arch),
    differs('host', guest.host, entry.host),
    differs('vmid', guest.vmid, entry.vmid),
    differs('storage', storage, settings.storage),
    sizeGiB > 0 &&
      sizeGiB < settings.diskGiB &&
      `has a disk of ${sizeGiB} GiB, but ${name} needs ${settings.diskGiB} GiB. Slipway does not grow the disk, because it could not revert that change. Grow it in Proxmox yourself, or lower \`disk\`.`,
    settings.nics.length + settings.extraDisks.length > 0 &&
      `cannot get \`nics\` or \`extraDisks\` during adoption. Leave them out for ${name}, and add them after it has joined.`,
    settings.type === 'lxc' && networkFault(spec, machine, record, config.net0),
  ]);
}

async function systemFaults(shell: Shell, footprint: Footprint): Promise<(string | false)[]> {
  const release = await readOptional(shell, '/etc/os-release');
  const system = /^ID="?([\w.-]+)/m.exec(release)?.[1];
  if (!SYSTEMS.includes(system ?? ''))
    return [`runs ${system ?? 'an unknown system'}. Only Debian and Ubuntu can be adopted.`];
  const earlier = await readRecordCopy(shell);
  if (earlier) {
    return [
      `was adopted as ${earlier.name} of ${earlier.cluster.name}, but that record is missing from its notes. Set \`mac\` in that machine's entry in the spec to the container's MAC, and adopt it again.`,
    ];
  }
  const occupied = [
    ...(await existingPaths(shell, KUBERNETES_PATHS)),
    ...(await occupiedPaths(shell, footprint)),
  ];
  const links = await linksInTheWay(shell, footprint);
  const refusal = NO_ROOT_LOGIN.exec((await shell.attempt(['/usr/sbin/sshd', '-T'])).stdout)?.[0];
  return [
    occupied.length > 0 &&
      `already has Kubernetes, or has files that a node would overwrite: ${listInWords(occupied)}. Uninstall Kubernetes, or move the files.`,
    ...links.map(
      (link) =>
        `has a symbolic link at ${link}, which Slipway could not restore when it gives the container back. Replace the link with a file, a folder or a mount point.`,
    ),
    !(await shell.exists(HOST_KEY_FILE)) &&
      `has no ${HOST_KEY_FILE}. Install openssh-server in the container, or run \`ssh-keygen -A\`.`,
    refusal !== undefined &&
      `does not let root log in with a key, because sshd has \`${refusal}\`. Allow root to log in with a key in its sshd_config.`,
  ];
}

export async function checkSystem(
  session: Session,
  reading: Reading,
  { footprint, address }: { footprint: Footprint; address: string },
  activity: Activity,
): Promise<Problem[]> {
  const { signal } = activity;
  const faults = await inContainer(session, reading, activity, (shell) =>
    systemFaults(shell, footprint),
  );
  const deadline = AbortSignal.any([AbortSignal.timeout(10 * SECOND), ...(signal ? [signal] : [])]);
  const answers = await answersSsh(session.guestDialer, address, 22, deadline);
  throwIfCancelled(signal);
  return refusals(reading, [
    ...faults,
    !answers &&
      `does not respond to SSH at ${address}. Start sshd on port 22 in the container. If this computer cannot reach that network, set a jump host or a guest proxy.`,
  ]);
}
