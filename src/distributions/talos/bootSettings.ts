/**
 * The settings that a running Talos accepts, but that take effect only after a reboot. Its own
 * check misses most of them, and 1.14 has no check. Its manual lists them under "Editing Machine
 * Configuration".
 */
import { isDeepStrictEqual } from 'node:util';
import { parseAllDocuments } from 'yaml';
import type { RawConfig } from '../../spec/model';
import { isRawMap } from '../../spec/settings';
import { valueAt } from './patches';

const KEYS = [
  'cluster.etcd',
  'machine.env',
  'machine.files',
  'machine.disks',
  'machine.systemDiskEncryption',
  'machine.registries.config',
];

// containerd reads the trusted roots and registry credentials only at startup.
const KINDS = ['EnvironmentConfig', 'TrustedRootsConfig', 'RegistryAuthConfig'];

function documentsOf(config: string): RawConfig[] {
  return parseAllDocuments(config)
    .map((document) => document.toJS() as unknown)
    .filter(isRawMap);
}

function readAtBoot(documents: RawConfig[]): unknown {
  const main = documents.find(({ kind }) => kind === undefined) ?? {};
  const encrypted = documents.filter(({ encryption }) => encryption !== undefined);
  return [
    KEYS.map((key) => valueAt(main, key.split('.'))),
    KINDS.map((kind) => documents.filter((document) => document.kind === kind)),
    encrypted.map(({ name, encryption }) => ({ name, encryption })),
  ];
}

function kernelModules(documents: RawConfig[]): unknown[] {
  return documents.flatMap((document) => {
    if (document.kind === 'KernelModuleConfig') return [document];
    return [valueAt(document, ['machine', 'kernel', 'modules']) ?? []].flat();
  });
}

export function changesBootSettings(running: string, wanted: string): boolean {
  const [before, after] = [documentsOf(running), documentsOf(wanted)];
  // Talos loads a newly added module. It never unloads a module or changes its parameters.
  const keepsModules = kernelModules(before).every((module) =>
    kernelModules(after).some((other) => isDeepStrictEqual(module, other)),
  );
  return !keepsModules || !isDeepStrictEqual(readAtBoot(before), readAtBoot(after));
}
