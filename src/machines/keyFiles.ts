/** The files that hold a cluster's keys. Slipway and the backup timer pack them the same way. */
import { MIB } from '../support/format';

/** The size is limited because the keys are held in memory. */
export const MAX_KEYS_BYTES = 32 * MIB;

export interface KeyFiles {
  paths: string[];
  excluded?: string[];
}

/** Prints a tar archive that unpacks at `/`, with the files' owners and modes. */
export function packCommand({ paths, excluded = [] }: KeyFiles): string[] {
  return [
    ...['tar', '-c', '-f', '-', '-C', '/'],
    ...excluded.map((path) => `--exclude=${path.slice(1)}`),
    ...paths.map((path) => path.slice(1)),
  ];
}
