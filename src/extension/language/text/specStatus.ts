/** A spec's status compared with Proxmox, and the text of the code lens that shows it. */
import type { Preview } from '../../../operations/preview/preview';
import { listInWords, plural } from '../../../support/format';
import { DEMO_NAME, type Connection } from '../../connections/connections';
import type { CommandId } from '../../ui/commands';

const MAX_CHANGES_LISTED = 10;
const PROBLEMS = 'workbench.actions.view.problems';

export type ConnectionState =
  | { kind: 'connected'; connection: Connection }
  | { kind: 'untrusted' }
  | { kind: 'unconnected'; wanted: string | undefined; connections: number };

export type SpecStatus =
  | Exclude<ConnectionState, { kind: 'connected' }>
  | { kind: 'checking' }
  | { kind: 'base'; hasName: boolean }
  | { kind: 'invalid'; errorCount: number }
  | { kind: 'busy'; connection: Connection }
  | { kind: 'failed'; connection: Connection; reason: string }
  | { kind: 'checked'; connection: Connection; preview: Preview };

export interface Summary {
  title: string;
  tooltip?: string;
  /** What a click does. */
  command?: CommandId | typeof PROBLEMS | 'workbench.trust.manage';
}

function summarizeUnconnected(wanted: string | undefined, connections: number): Summary {
  if (wanted === DEMO_NAME) return { title: 'The demo is not running', command: 'slipway.tryDemo' };
  const command = 'slipway.addConnection';
  if (connections === 0) return { title: 'Not connected to Proxmox', command };
  if (wanted !== undefined) return { title: `No connection named ${wanted}`, command };
  return { title: 'Not checked: set proxmox.connection' };
}

function summarizePreview(
  { exists, problems, changes, unchecked }: Preview,
  { name }: Connection,
): Summary {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0)
    return { title: `${plural(errors.length, 'error')} on ${name}`, command: PROBLEMS };

  const omitted = unchecked.length > 0 ? listInWords(unchecked) : undefined;
  const lines = changes
    .slice(0, MAX_CHANGES_LISTED)
    .map(({ target, summary, effect }) => `${target}${effect ? ` (${effect})` : ''}: ${summary}`);
  if (changes.length > lines.length) lines.push(`and ${changes.length - lines.length} more`);
  if (omitted) lines.push(`Plan also checks ${omitted}.`);
  const details = {
    tooltip: lines.join('\n') || undefined,
    command: 'slipway.planCluster',
  } as const;

  if (!exists) return { title: `Not created on ${name}`, ...details };
  if (changes.length > 0) {
    return {
      title: `${omitted ? 'At least ' : ''}${plural(changes.length, 'change')} on ${name}`,
      ...details,
    };
  }
  return {
    title: omitted ? `Machines match on ${name}, ${omitted} not checked` : `Up to date on ${name}`,
    ...details,
  };
}

export function summarizeStatus(status: SpecStatus): Summary {
  switch (status.kind) {
    case 'checking':
      return { title: 'Checking…' };
    case 'base':
      return {
        title: `A base for other specs${status.hasName ? '' : ', since it has no name'}`,
        tooltip: 'Missing keys are checked in the specs that extend this base.',
      };
    case 'invalid':
      return { title: plural(status.errorCount, 'error'), command: PROBLEMS };
    case 'untrusted':
      return {
        title: 'Not checked against Proxmox in Restricted Mode',
        command: 'workbench.trust.manage',
      };
    case 'unconnected':
      return summarizeUnconnected(status.wanted, status.connections);
    case 'busy':
      return {
        title: `In progress on ${status.connection.name}`,
        command: 'slipway.showClusterPanel',
      };
    case 'failed':
      return {
        title: `Not checked: ${status.connection.name} could not be read`,
        tooltip: status.reason,
        command: 'slipway.planCluster',
      };
    case 'checked':
      return summarizePreview(status.preview, status.connection);
  }
}
