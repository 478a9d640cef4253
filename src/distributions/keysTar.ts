import { posix } from 'node:path';
import { Parser, type ReadEntry } from 'tar';
import { SlipwayError } from '../support/errors';

export function damagedKeys(why: string): SlipwayError {
  return new SlipwayError(`The cluster's keys are incomplete: ${why}.`, {
    code: 'backup-damaged',
    hint: 'Use another backup, or check that file on the control plane.',
  });
}

/** The files in a backup's `keys.tar`, by their paths on the machine. */
export function filesInKeys(keys: Buffer): Map<string, Buffer> {
  const files = new Map<string, Buffer>();
  const onReadEntry = (entry: ReadEntry): void => {
    const chunks: Buffer[] = [];
    entry.on('end', () => {
      if (entry.type === 'File') files.set(posix.resolve('/', entry.path), Buffer.concat(chunks));
    });
    entry.on('data', (part) => chunks.push(part));
  };
  new Parser({ onReadEntry }).on('error', () => {}).end(keys);
  return files;
}

export function fileInKeys(keys: Buffer, path: string): Buffer {
  const content = filesInKeys(keys).get(path);
  if (!content?.length) throw damagedKeys(`${path} is missing or empty`);
  return content;
}
