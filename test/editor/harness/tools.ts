import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { run } from '../../real/lab/programs';

// The page helpers depend on VS Code's markup, so its version is pinned.
const PACKAGES = ['code-server=4.114.0', 'kubernetes-client=1.34.3'];
const CACHE = process.env.SLIPWAY_EDITOR_CACHE ?? join(homedir(), '.cache', 'slipway-editor');
const PREFIX = join(CACHE, PACKAGES.join('_').replaceAll('=', '-'));

export const CHROMIUM = process.env.SLIPWAY_CHROMIUM ?? '/usr/bin/chromium';
export const KUBECTL = join(PREFIX, 'bin', 'kubectl');
/** Names Node explicitly, because `bin/code-server` would use whichever Node is on PATH. */
export const CODE_SERVER = [
  join(PREFIX, 'bin', 'node'),
  join(PREFIX, 'share', 'code-server', 'out', 'node', 'entry.js'),
];

export async function installTools(): Promise<void> {
  const marker = join(PREFIX, '.complete');
  if (existsSync(marker)) return;
  console.error(`Installing ${PACKAGES.join(' and ')} into ${PREFIX}`);
  const downloads = join(CACHE, 'downloads');
  await rm(PREFIX, { recursive: true, force: true });
  await run([
    ...['micromamba', 'create', '--quiet', '--yes', '--root-prefix', downloads, '--prefix', PREFIX],
    ...['--override-channels', '--channel', 'conda-forge', ...PACKAGES],
  ]);
  await rm(downloads, { recursive: true });
  await writeFile(marker, '');
}
