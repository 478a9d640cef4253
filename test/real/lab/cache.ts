import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { chmod, mkdir, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { formatDuration } from '../../../src/support/format';
import { run } from './programs';

/** Maps each part of the lab to the parts it needs. The recipe of the same name builds a part. */
const NEEDS = {
  debian: [],
  conda: [],
  talosctl: [],
  s3: [],
  sops: [],
  okd: [],
  node: [],
  container: [],
  archive: ['debian'],
  kubernetes: ['debian', 'conda'],
  images: ['debian', 'conda'],
  older: ['debian', 'kubernetes', 'images'],
  kine: ['debian'],
  lxc: ['debian'],
  vm: ['debian', 'archive', 'node'],
} as const;

export type Part = keyof typeof NEEDS;

export const CACHE = process.env.SLIPWAY_LAB_CACHE ?? join(homedir(), '.cache', 'slipway-lab');
const PARTS = join(CACHE, 'parts');
const RECIPES = fileURLToPath(new URL('../recipes', import.meta.url));
const UNUSED_LIMIT_MS = 7 * 24 * 60 * 60 * 1000;

/** A part's folder. Its name changes when the part's recipe or a dependency's recipe changes. */
export function folderOf(part: Part): string {
  const hash = createHash('sha256');
  for (const recipe of ['common', part]) hash.update(readFileSync(join(RECIPES, `${recipe}.sh`)));
  for (const needed of NEEDS[part]) hash.update(folderOf(needed));
  return join(PARTS, `${part}-${hash.digest('hex').slice(0, 12)}`);
}

async function followRecipe(part: Part): Promise<void> {
  const started = Date.now();
  console.error(`Building the lab's ${part} part`);
  const draft = join(PARTS, `draft-${part}-${process.pid}`);
  const env = Object.fromEntries(NEEDS[part].map((name) => [name.toUpperCase(), folderOf(name)]));
  await mkdir(draft, { recursive: true });
  // Otherwise every folder of a guest's system would inherit a set-group-ID bit from the cache.
  await chmod(draft, 0o755);
  try {
    await run(['unshare', '--mount', 'bash', join(RECIPES, `${part}.sh`)], { cwd: draft, env });
    // Another run may have finished the same part meanwhile.
    if (!existsSync(folderOf(part))) await rename(draft, folderOf(part));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  console.error(`Built the lab's ${part} part in ${formatDuration(Date.now() - started)}`);
}

async function removeUnusedParts(): Promise<void> {
  for (const name of await readdir(PARTS)) {
    const { mtimeMs } = await stat(join(PARTS, name));
    if (Date.now() - mtimeMs > UNUSED_LIMIT_MS) await rm(join(PARTS, name), { recursive: true });
  }
}

/** Builds the parts that are not yet cached, in parallel. */
export async function buildParts(parts: Part[]): Promise<void> {
  const builds = new Map<Part, Promise<void>>();
  const buildOnce = (part: Part): Promise<void> => {
    if (!builds.has(part)) builds.set(part, build(part));
    return builds.get(part);
  };
  async function build(part: Part): Promise<void> {
    await Promise.all(NEEDS[part].map(buildOnce));
    if (!existsSync(folderOf(part))) await followRecipe(part);
    await utimes(folderOf(part), new Date(), new Date());
  }

  // Waits for every recipe first, so that none is left running when another one fails.
  await Promise.allSettled(parts.map(buildOnce));
  await Promise.all(builds.values());
  await removeUnusedParts();
}
