import { POOL_NAMES } from './defaults';
import type { MachineEntry, Pool, Role, SpecPath } from './model';
import type { ClusterFile, Read } from './read';
import { sectionOf, type SpecRules } from './rules';
import type { machine, pool } from './schema/machines';
import { applyLayer, baseSettings, fitCpuType, present, type Layered } from './settings';

type WrittenMachine = Read<typeof machine>;

/** A pool as it is written in the file. */
export interface WrittenPool {
  name: string;
  role: Role;
  path: SpecPath;
  written: Read<typeof pool> & WrittenMachine;
}

export function writtenPools(file: ClusterFile, rules: SpecRules): WrittenPool[] {
  const fixed = (
    role: keyof typeof POOL_NAMES,
    path: SpecPath,
    written?: WrittenPool['written'],
  ): WrittenPool | undefined => written && { name: POOL_NAMES[role], role, path, written };
  const workers = [...(file.workers ?? [])].map(([name, written]): WrittenPool => ({
    name,
    role: 'worker',
    path: ['workers', name],
    written,
  }));
  const { name, bootstrapKey } = rules;
  const section: Partial<Record<string, WrittenMachine>> = { ...sectionOf(file, rules) };
  return present([
    fixed('control-plane', ['controlPlane'], file.controlPlane),
    ...workers,
    fixed('balancer', ['api', 'haproxy'], file.api?.haproxy),
    fixed('database', ['datastore', 'postgres'], file.datastore?.postgres),
    bootstrapKey
      ? fixed('bootstrap', [name, bootstrapKey], section[bootstrapKey] ?? {})
      : undefined,
  ]);
}

/** A database or bootstrap pool has one machine, so it needs no `count`. */
export function isSingle(role: Role): boolean {
  return role === 'database' || role === 'bootstrap';
}

export function sizeOf({ role, written }: WrittenPool): number {
  const size = written.machines?.length ?? written.count ?? written.hosts?.length;
  return size ?? (isSingle(role) ? 1 : 0);
}

function prefixOf(file: ClusterFile, network: string | undefined): number | undefined {
  const written = network === undefined ? file.network : file.networks?.get(network);
  return [written?.addresses].flat().find((part) => part?.prefix)?.prefix;
}

export function expandPool(source: WrittenPool, rules: SpecRules, file: ClusterFile): Pool {
  const { name, role, path, written } = source;
  const layered = applyLayer(baseSettings(rules, role, file.defaults), written, path);
  const entries = entriesOf(source, layered).map((entry) => ({
    ...entry,
    ...(entry.address && { prefix: entry.prefix ?? prefixOf(file, entry.settings.network) }),
    settings: fitCpuType(entry),
  }));
  return { name, role, path, entries };
}

function entriesOf(source: WrittenPool, layered: Layered): MachineEntry[] {
  const { role, path, written } = source;
  if (role === 'bootstrap') return [machineEntry(written, path, layered)];
  if (written.machines) {
    return written.machines.map((item, index) =>
      machineEntry(item ?? {}, [...path, 'machines', index], layered),
    );
  }
  if (written.hosts && written.count === undefined) {
    return written.hosts.map((host, index) => ({
      path: [...path, 'hosts', index],
      host,
      ...layered,
    }));
  }
  const counted = {
    path: [...path, 'count'],
    ...(written.hosts && { hosts: present(written.hosts) }),
  };
  return Array.from({ length: sizeOf(source) }, () => ({ ...counted, ...layered }));
}

function machineEntry(written: WrittenMachine, path: SpecPath, layered: Layered): MachineEntry {
  const { name, host, mac, vmid } = written;
  return { path, name, host, mac, vmid, ...written.address, ...applyLayer(layered, written, path) };
}
