/** Whether a cluster differs from its spec, judged only from Proxmox's API. */
import type { ProxmoxClient } from '../../proxmox/client';
import type { ClusterSpec } from '../../spec/model';
import { describeInLine } from '../../support/errors';
import { plural } from '../../support/format';
import { previewCluster, type Preview } from '../preview/preview';
import { recentReads } from '../preview/recentReads';
import { asNotes, type Note } from './notes';

const MOST_LISTED = 10;

function describe({ problems, changes }: Preview): string[] {
  const errors = problems.filter(({ severity }) => severity === 'error');
  const [heading, lines] =
    errors.length > 0
      ? ["The cluster's spec cannot be applied.", errors.map(({ message }) => message)]
      : [
          `The cluster differs from its spec by ${plural(changes.length, 'change')}.`,
          changes.map(({ target, summary }) => `${target}: ${summary}`),
        ];
  const rest = lines.length > MOST_LISTED ? [`and ${lines.length - MOST_LISTED} more`] : [];
  return lines.length > 0 ? [[heading, ...lines.slice(0, MOST_LISTED), ...rest].join('\n')] : [];
}

/** Never rejects. There may be drift even without a note: only a plan reads the machines. */
export async function driftNotes(
  client: ProxmoxClient,
  spec: ClusterSpec,
  signal: AbortSignal | undefined,
): Promise<Note[]> {
  const texts = await previewCluster(recentReads(client), spec, signal).then(
    describe,
    (error: unknown) => [
      `The cluster could not be compared with its spec.\n${describeInLine(error)}`,
    ],
  );
  return asNotes(texts, 'apply');
}
