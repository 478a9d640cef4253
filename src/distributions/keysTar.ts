import { Parser, type ReadEntry } from 'tar';
import { SlipwayError } from '../support/errors';

export function damagedKeys(why: string): SlipwayError {
  return new SlipwayError(`The cluster's keys are not whole: ${why}.`, {
    code: 'backup-damaged',
    hint: 'Use another backup, or check that file on the control plane.',
  });
}

/** A file in a backup's `keys.tar`, by its path on the machine. */
export function fileInKeys(keys: Buffer, path: string): Buffer {
  const chunks: Buffer[] = [];
  const onReadEntry = (entry: ReadEntry): void => {
    if (entry.path.replace(/^(\.?\/)?/, '/') === path)
      entry.on('data', (part) => chunks.push(part));
    else entry.resume();
  };
  new Parser({ onReadEntry }).on('error', () => {}).end(keys);
  if (chunks.length === 0) throw damagedKeys(`${path} is missing or empty`);
  return Buffer.concat(chunks);
}
