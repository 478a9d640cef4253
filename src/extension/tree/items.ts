/** How all rows except guests look. `isStale` means that Proxmox no longer responds. */
import type * as vscode from 'vscode';
import { formatBytes, plural } from '../../support/format';
import { figuresOf, loadOf, percent } from '../inventory/guestText';
import type { Snapshot } from '../inventory/inventory';
import type {
  ConnectionNode,
  GroupNode,
  HostNode,
  NoticeNode,
  StorageNode,
} from '../inventory/nodes';
import { icon, itemOf, type COLOURS } from './row';

const NEARLY_FULL = 0.9;
const NOTICE_COLOURS: Partial<Record<NoticeNode['icon'], keyof typeof COLOURS>> = {
  error: 'bad',
  'debug-disconnect': 'bad',
  shield: 'bad',
  key: 'wary',
  warning: 'wary',
};

export function connectionItem(
  { connection }: ConnectionNode,
  snapshot: Snapshot | undefined,
): vscode.TreeItem {
  const { id, name, endpoint, simulated } = connection;
  const hasFailed = snapshot && 'error' in snapshot;
  const via = snapshot && 'resources' in snapshot && snapshot.via;
  const colour = via ? 'wary' : undefined;
  return itemOf({
    id,
    label: name,
    description: [via && `through ${via}`, !simulated && new URL(endpoint).host],
    tooltip: [
      name,
      simulated ? 'Runs on this computer. Nothing real is changed.' : endpoint,
      via && `This address stopped responding, so Slipway uses ${via}.`,
    ],
    icon: icon(simulated ? 'beaker' : 'server-environment', hasFailed ? 'bad' : colour),
    words: ['connection', simulated ? 'simulated' : 'stored'],
    isOpen: true,
  });
}

export function hostItem(node: HostNode, isStale: boolean): vscode.TreeItem {
  const { connection, id, host, guestCount, isOpen } = node;
  const status = host.online ? 'online' : 'offline';
  const shown = isStale ? `last seen ${status}` : status;
  const hasFigures = host.online && host.memoryBytes > 0 && !isStale;
  const guests = plural(guestCount, 'guest');
  return itemOf({
    id,
    label: host.name,
    description: hasFigures ? [loadOf(host), guests] : [shown],
    spoken: shown,
    tooltip: [
      `${host.name} on ${connection.name}: ${shown}, ${guests}`,
      ...(hasFigures ? figuresOf(host) : []),
    ],
    icon: host.online
      ? icon('server', isStale ? 'off' : undefined)
      : icon('debug-disconnect', 'bad'),
    words: ['host', status],
    isOpen,
  });
}

export function groupItem({ id, label, description, isOpen, ...node }: GroupNode): vscode.TreeItem {
  const look = { id, label, description: [description], icon: icon(node.icon) };
  return itemOf({ ...look, tooltip: [`${label}: ${description}`], words: ['group'], isOpen });
}

export function storageItem({ connection, storage }: StorageNode): vscode.TreeItem {
  const { name, host, type, shared, available, usedBytes, totalBytes, content } = storage;
  const use = `${percent(usedBytes, totalBytes)} of ${formatBytes(totalBytes)}`;
  const whenAvailable = usedBytes > NEARLY_FULL * totalBytes ? 'wary' : undefined;
  return itemOf({
    id: `${connection.id}/storage/${host}/${name}`,
    label: name,
    description: [available ? use : 'unavailable', type, shared && 'shared'],
    tooltip: [
      `${name} on ${host}`,
      available ? `${formatBytes(totalBytes - usedBytes)} free` : 'Unavailable',
      `Content: ${content.join(', ')}`,
    ],
    icon: icon('database', available ? whenAvailable : 'off'),
    words: ['storage'],
  });
}

export function noticeItem({ text, details, remedy, ...notice }: NoticeNode): vscode.TreeItem {
  const row = remedy?.on ? { kind: 'connection', connection: remedy.on } : remedy?.argument;
  return itemOf({
    id: notice.id,
    label: text,
    tooltip: [details ?? text],
    icon: icon(notice.icon, NOTICE_COLOURS[notice.icon]),
    command: remedy && { command: remedy.command, title: text, arguments: [row] },
  });
}
