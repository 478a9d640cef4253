// Replies that were recorded from Proxmox. docs/testing.md says where they come from.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function folderIn({ SLIPWAY_PVE_SCHEMAS }: NodeJS.ProcessEnv): string {
  return join(SLIPWAY_PVE_SCHEMAS ?? '', 'recorded');
}

/** Not all of them are published, so the folder of schemas may come without them. */
export function hasRecordings(env = process.env): boolean {
  return Boolean(env.SLIPWAY_PVE_SCHEMAS) && existsSync(folderIn(env));
}

export function readRecording(name: string) {
  return JSON.parse(readFileSync(join(folderIn(process.env), name), 'utf8'));
}
