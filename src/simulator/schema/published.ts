import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { PveVersion } from '../access/roles';
import { RouteTable } from '../http/routeTable';
import type { Definitions } from './formats';

interface SchemaNode {
  path: string;
  info?: Record<string, { allowtoken?: number; parameters?: { properties?: Definitions } }>;
  children?: SchemaNode[];
}

export interface PublishedRoute {
  method: string;
  path: string;
  allowsToken: boolean;
  parameters: Definitions;
}

export type PublishedSchema = RouteTable<PublishedRoute>;

function routesOf({ path, info = {}, children = [] }: SchemaNode): PublishedRoute[] {
  const own = Object.entries(info).map(([method, { allowtoken, parameters }]) => ({
    method,
    path,
    allowsToken: allowtoken !== 0,
    parameters: parameters?.properties ?? {},
  }));
  return [...own, ...children.flatMap(routesOf)];
}

async function readSchema(file: string): Promise<PublishedSchema> {
  const text = await readFile(file, 'utf8');
  return new RouteTable((JSON.parse(text) as SchemaNode[]).flatMap(routesOf));
}

/** The file has several megabytes, and a test run starts hundreds of simulators. */
const loaded = new Map<string, Promise<PublishedSchema>>();

/** Reads `pve-api-<version>.json`: the `apiSchema` array of Proxmox's API viewer. */
export function loadPublishedSchema(folder: string, pve: PveVersion): Promise<PublishedSchema> {
  const file = join(folder, `pve-api-${pve}.json`);
  const schema = loaded.get(file) ?? readSchema(file);
  loaded.set(file, schema);
  return schema;
}
