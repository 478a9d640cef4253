/** The new cluster's name and its spec file. */
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { clusterTag } from '../../machines/record';
import type { Guest } from '../../proxmox/cluster';
import { messageOf, SlipwayError } from '../../support/errors';

const NAME = /^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$/;
const USUAL_NAME = 'homelab';

function pathOf(folder: string, name: string): string {
  return join(folder, `${name}.slipway.yaml`);
}

/** Why a new cluster cannot have this name. */
export function refusalOf(name: string, folder: string, guests: Guest[]): string | undefined {
  if (!NAME.test(name))
    return 'Use up to 50 lower-case letters and digits, with hyphens only between them.';
  if (existsSync(pathOf(folder, name)))
    return `${name}.slipway.yaml already exists. Choose another name.`;
  const isBuilt = guests.some(({ tags }) => tags.includes(clusterTag(name)));
  return isBuilt
    ? `This Proxmox already has a cluster named ${name}. Choose another name.`
    : undefined;
}

export function suggestName(folder: string, guests: Guest[]): string {
  let name = USUAL_NAME;
  for (let count = 2; refusalOf(name, folder, guests); count++) name = `${USUAL_NAME}${count}`;
  return name;
}

/** Never replaces a file, even one that has appeared since the name was checked. */
export async function writeSpec(folder: string, name: string, text: string): Promise<string> {
  const path = pathOf(folder, name);
  try {
    await mkdir(folder, { recursive: true });
    await writeFile(path, text, { flag: 'wx' });
  } catch (cause) {
    const hint = 'Run New Cluster again, with another name or in another folder.';
    throw new SlipwayError(`The spec was not written: ${messageOf(cause)}`, { hint, cause });
  }
  return path;
}
