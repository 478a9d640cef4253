import type { FoundMachine } from '../../operations/clusters';
import type { Guest, Host, Storage } from '../../proxmox/cluster';
import { SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import type { CommandId } from '../ui/commands';
import type { KnownCluster } from './clusterDirectory';

export interface ConnectionNode {
  kind: 'connection';
  connection: Connection;
}

export interface HostNode {
  kind: 'host';
  connection: Connection;
  id: string;
  host: Host;
  guestCount: number;
  isOpen: boolean;
  children: () => TreeNode[];
}

/** A pool, a tag, a range of VMIDs, or a folder of hosts or storages. */
export interface GroupNode {
  kind: 'group';
  id: string;
  label: string;
  description: string;
  icon: string;
  isOpen: boolean;
  children: () => TreeNode[];
}

export interface GuestNode {
  kind: 'guest';
  connection: Connection;
  guest: Guest;
  /** Distinguishes the rows of a guest that appears more than once. */
  scope?: string;
  /** Set in the Clusters view. */
  member?: { machine: FoundMachine; cluster: KnownCluster };
}

export interface StorageNode {
  kind: 'storage';
  connection: Connection;
  storage: Storage;
}

export interface ClusterNode {
  kind: 'cluster';
  connection: Connection;
  cluster: KnownCluster;
  /** The machines that a remedy is limited to. */
  only?: string[];
}

/** A row of plain text: a fact, or why there are no rows. */
export interface NoticeNode {
  kind: 'notice';
  /** For a row whose text changes, so that it is redrawn alone. */
  id?: string;
  icon:
    | 'loading~spin'
    | 'error'
    | 'debug-disconnect'
    | 'shield'
    | 'key'
    | 'warning'
    | 'info'
    | 'archive'
    | 'database';
  text: string;
  details?: string;
  /** What a click does. */
  remedy?: {
    command: CommandId | 'workbench.action.reloadWindow';
    on?: Connection;
    argument?: ClusterNode;
  };
}

export type TreeNode =
  ConnectionNode | HostNode | GroupNode | GuestNode | StorageNode | ClusterNode | NoticeNode;

type NodeOf<Kind> = Extract<TreeNode, { kind: Kind }>;

function isNode(value: unknown): value is TreeNode {
  return typeof value === 'object' && value !== null && 'kind' in value;
}

/** What a command gets for a row that VS Code was redrawing at the moment of the click. */
export const LOST_ROW = Symbol('lost row');

/** Combines the two arguments of a tree menu command: the clicked row and the selection. */
export function argumentFrom(given: unknown[]): unknown {
  if (given.length === 0) return undefined;
  const [argument, selection] = given;
  if (argument === undefined || argument === null) return LOST_ROW;
  if (!isNode(argument) || !Array.isArray(selection)) return argument;
  // Acting on only the remaining rows would silently skip guests.
  if (!selection.every(isNode)) return LOST_ROW;
  return [...new Set<unknown>([argument, ...selection])];
}

/** The rows of these kinds that a command was run on. */
export function nodesOf<Kind extends TreeNode['kind']>(
  kinds: Kind[],
  argument: unknown,
): NodeOf<Kind>[] {
  const rows = [argument].flat().filter(isNode);
  return rows.filter((row): row is NodeOf<Kind> => kinds.includes(row.kind as Kind));
}

export function nodeOf<Kind extends TreeNode['kind']>(
  kind: Kind,
  argument: unknown,
): NodeOf<Kind> | undefined {
  return nodesOf([kind], argument)[0];
}

/** The cluster of a cluster row or a machine row in the Clusters view. */
export function clusterRowOf(argument: unknown): Omit<ClusterNode, 'kind'> | undefined {
  // Falling back to the active spec could act on a different cluster.
  if (argument === LOST_ROW) {
    throw new SlipwayError('The view was refreshing when you clicked, so nothing was done.', {
      hint: 'Try again.',
    });
  }
  const [row] = nodesOf(['cluster', 'guest'], argument);
  if (row?.kind !== 'guest') return row;
  return row.member && { connection: row.connection, cluster: row.member.cluster };
}

export function guestKey(connection: Connection, { vmid }: Pick<Guest, 'vmid'>): string {
  return `${connection.id}/guest/${vmid}`;
}
