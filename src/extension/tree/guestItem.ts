/** How a guest's row looks. */
import type * as vscode from 'vscode';
import type { Guest } from '../../proxmox/cluster';
import { formatBytes, plural } from '../../support/format';
import {
  figuresOf,
  isOn,
  isPaused,
  loadOf,
  menuStateOf,
  nameOf,
  statusOf,
  typeOf,
} from '../inventory/guestText';
import { guestKey, type GuestNode } from '../inventory/nodes';
import type { MachineProgress } from '../runs/clusterRun';
import type { Services } from '../services';
import { icon, itemOf, tooltipOf, type Row } from './row';

function restingIcon(guest: Guest, isStale: boolean): vscode.ThemeIcon {
  if (guest.lock) return icon('lock', 'wary');
  if (guest.template) return icon('files', 'off');
  if (guest.status === 'unknown' || isStale) return icon('question', 'off');
  if (isPaused(guest)) return icon('debug-pause', guest.status === 'io-error' ? 'bad' : 'wary');
  const isRunning = guest.status === 'running';
  const vm = isRunning ? 'vm-running' : 'vm-outline';
  return icon(guest.type === 'lxc' ? 'package' : vm, isRunning ? 'good' : 'off');
}

function progressAppearance({ state, step, stepsDone, stepCount }: MachineProgress): Partial<Row> {
  const doing = state === 'failed' ? `Failed: ${step?.title}` : (step?.title ?? 'Waiting');
  const whenActive = icon(state === 'waiting' ? 'watch' : 'loading~spin');
  return {
    description: [`${stepsDone}/${stepCount} ${doing}`],
    spoken: undefined,
    icon: state === 'failed' ? icon('error', 'bad') : whenActive,
  };
}

export function isStale({ inventory }: Services, node: Pick<GuestNode, 'connection'>): boolean {
  return 'error' in (inventory.snapshotOf(node.connection) ?? {});
}

function stateOf(services: Services, node: GuestNode): string {
  const { connection, guest } = node;
  if (isStale(services, node)) return `last seen ${statusOf(guest)}`;
  const work = services.inventory.workOn(connection, guest);
  return work ?? (guest.lock ? `locked (${guest.lock})` : statusOf(guest));
}

/** `whileRunning` overrides parts of the row when the guest is running normally. */
export function guestItem(
  services: Services,
  node: GuestNode,
  whileRunning?: Partial<Row>,
): vscode.TreeItem {
  const { connection, guest, scope = '' } = node;
  const progress = services.runs.progressOf(connection, guest.vmid);
  const isWorking = services.inventory.workOn(connection, guest) !== undefined;
  const state = stateOf(services, node);
  const identity = `${typeOf(guest)} ${guest.vmid}`;
  const [address] = services.addresses.known(connection, guest);
  const condition = state === 'running' ? [address, loadOf(guest)] : [state, address];
  return itemOf({
    id: guestKey(connection, guest) + scope,
    label: progress?.name ?? nameOf(guest),
    description: [identity, ...condition, guest.tags.map((tag) => `#${tag}`).join(' ')],
    spoken: `${identity}, ${state}`,
    icon: isWorking ? icon('loading~spin') : restingIcon(guest, isStale(services, node)),
    words: ['guest', guest.type, menuStateOf(guest), guest.tags.includes('slipway') && 'slipway'],
    ...(state === 'running' && whileRunning),
    ...(progress && progress.state !== 'done' && progressAppearance(progress)),
  });
}

/** Built on demand, because looking up the addresses takes extra requests. */
export async function guestTooltip(services: Services, node: GuestNode): Promise<string> {
  const { connection, guest, member } = node;
  const { vmid, host, pool, tags, cpus, memoryBytes, diskBytes } = guest;
  const isKnown = !isStale(services, node) && guest.status !== 'unknown';
  const addresses = isKnown ? await services.addresses.lookUp(connection, guest) : [];
  const step = services.runs.progressOf(connection, vmid)?.step;
  const size = `${plural(cpus, 'CPU')}, ${formatBytes(memoryBytes)} of memory`;
  return tooltipOf([
    `${nameOf(guest)}: ${typeOf(guest)} ${vmid} on ${host}, ${stateOf(services, node)}`,
    guest.status === 'io-error' &&
      'A write to its disk failed. Check the storage, then resume the VM.',
    addresses.length > 0 && `Addresses: ${addresses.join(', ')}`,
    ...(isKnown && isOn(guest) ? figuresOf(guest) : [cpus > 0 && size]),
    diskBytes > 0 && `Disk: ${formatBytes(diskBytes)}`,
    pool && `Pool: ${pool}`,
    tags.length > 0 && `Tags: ${tags.join(', ')}`,
    member?.machine.problem && `Its record could not be read: ${member.machine.problem}`,
    step?.error?.message ?? step?.status,
  ]);
}
