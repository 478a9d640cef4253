/** The merges of this window that can still be undone. */
import type { Environment } from '../../machines/access/settings';
import type { CheckedMerge } from '../../operations/kubeconfig/guest';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { inform, warn } from '../ui/messages';
import { confirm } from '../ui/prompts';

export interface Merge {
  result: CheckedMerge;
  /** Where `KUBECONFIG` was looked up. */
  env: Environment;
  /** Absent when the source of the merge was a file. */
  connection?: Connection;
  /** Merges again, and asks whether to replace the edits that this merge kept. */
  review?: () => Promise<void>;
}

/** One command's merges are undone together. They hold credentials, so they stay in memory. */
const history: Merge[][] = [];

export function fileOf({ result, connection }: Merge): string {
  return connection?.simulated ? "the demo's own kubeconfig" : result.file;
}

function subjectOf(merges: Merge[]): string {
  const contexts = listInWords(merges.map(({ result }) => result.context));
  return `merge of ${contexts} into ${listInWords([...new Set(merges.map(fileOf))])}`;
}

async function undo({ log }: Services, merges: Merge[]): Promise<void> {
  if (!history.includes(merges)) return inform(log, `The ${subjectOf(merges)} was already undone.`);
  const kept: string[] = [];
  for (const { result } of merges.toReversed()) kept.push(...(await result.undo()).kept);
  history.splice(history.indexOf(merges), 1);
  const text = `The ${subjectOf(merges)} was undone`;
  if (kept.length === 0) inform(log, `${text}.`);
  else warn(log, `${text}, except for what has been changed or used since: ${listInWords(kept)}.`);
}

/** Returns a function that undoes the merges, or undefined if they changed nothing. */
export function rememberMerges(
  services: Services,
  merges: Merge[],
): (() => Promise<void>) | undefined {
  const changing = merges.filter(({ result }) => result.outcome !== 'unchanged');
  if (changing.length === 0) return undefined;
  history.push(changing);
  return () => undo(services, changing);
}

export async function undoKubeconfigMerge(services: Services): Promise<void> {
  // The demo's kubeconfig is deleted when the demo stops.
  const isLeft = ({ connection }: Merge): boolean =>
    !connection?.simulated || services.connections.list().some(({ id }) => id === connection.id);
  const last = history.findLast((merges) => merges.every(isLeft));
  if (!last) {
    throw new SlipwayError(
      'There is no merge to undo. Slipway can undo only merges made since this window was loaded.',
      {
        hint: 'Earlier versions of your kubeconfig are in the same folder, named *.slipway-N.bak.',
      },
    );
  }
  await confirm(
    `Undo the ${subjectOf(last)}?`,
    'Changes that you made after the merge are kept.',
    'Undo',
  );
  await undo(services, last);
}
