import { defaultSize, runsKubernetes } from './defaults';
import type { Image, ImageFile, MachineEntry, MachineSettings } from './model';
import type { RawConfig, Role, SpecPath } from './model';
import type { Read } from './read';
import type { SpecRules } from './rules';
import type { machineSettings } from './schema/machines';
import { isEmbeddedSecret } from './secrets';
import { layVmOptions } from './vmOptions';

export type WrittenSettings = Read<typeof machineSettings>;
export type Layered = Pick<MachineEntry, 'settings' | 'origins'>;

const WRITTEN_AS: Partial<Record<keyof MachineSettings, string>> = {
  memoryMiB: 'memory',
  diskGiB: 'disk',
};

/** The items of a list that could be read. */
export function present<T>(items: readonly (T | undefined)[] | undefined): T[] {
  return (items ?? []).filter((item) => item !== undefined);
}

export function toRecord<From, To>(
  map: Map<string, From> | undefined,
  convert: (item: From) => To,
): Record<string, To> {
  return Object.fromEntries([...(map ?? [])].map(([key, item]) => [key, convert(item)]));
}

/** The settings of a machine with this role, before its pool's settings are applied. */
export function baseSettings(
  rules: SpecRules,
  role: Role,
  defaults: WrittenSettings = {},
): Layered {
  const settings: MachineSettings = {
    type: 'vm',
    ...defaultSize(rules, role),
    cpuType:
      rules.nodes.ownSystem?.cpuLevel === 'v3' && runsKubernetes(role) ? 'host' : 'x86-64-v2-AES',
    arch: 'amd64',
    extraDisks: [],
    pci: [],
    nics: [],
    vm: {},
    packages: [],
    cloudInit: {},
    startOnBoot: true,
    labels: {},
    taints: [],
    tags: [],
  };
  return applyLayer({ settings, origins: {} }, inherited(rules, role, defaults), ['defaults']);
}

function inherited(rules: SpecRules, role: Role, defaults: WrittenSettings): WrittenSettings {
  if (role === 'control-plane' || role === 'worker') return defaults;
  const { type, storage, cpuType, arch, firmware, image } = defaults;
  // HAProxy cannot be installed on a distribution's own OS image.
  const imageFits = runsKubernetes(role) || !rules.nodes.ownSystem;
  return { type, storage, cpuType, arch, firmware, image: imageFits ? image : undefined };
}

/** The most specific setting wins: maps merge and lists replace. */
export function applyLayer(base: Layered, written: WrittenSettings, path: SpecPath): Layered {
  const settings = { ...base.settings };
  const origins = { ...base.origins };
  for (const [key, value] of Object.entries(toSettings(written, base.settings))) {
    if (value === undefined) continue;
    const setting = key as keyof MachineSettings;
    Object.assign(settings, { [setting]: value });
    origins[setting] = [...path, WRITTEN_AS[setting] ?? setting];
  }
  return { settings, origins };
}

/** Call this after the last layer, which may set arm64. The default CPU type is x86 only. */
export function fitCpuType({ settings, origins }: Layered): MachineSettings {
  return settings.arch === 'arm64' && !origins.cpuType
    ? { ...settings, cpuType: 'host' }
    : settings;
}

function toSettings(written: WrittenSettings, base: MachineSettings): Partial<MachineSettings> {
  const { type, cpu, cpuType, arch, storage, startOnBoot, labels, cloudInit } = written;
  return {
    type,
    cpu,
    cpuType,
    arch,
    storage,
    startOnBoot,
    memoryMiB: written.memory,
    diskGiB: written.disk,
    extraDisks: written.extraDisks?.flatMap((disk) =>
      disk?.size === undefined
        ? []
        : [{ sizeGiB: disk.size, storage: disk.storage, mount: disk.mount?.replace(/\/$/, '') }],
    ),
    pci: written.pci && present(written.pci),
    network: written.network,
    nics: written.nics && [...new Set(present(written.nics))],
    firmware: written.firmware,
    vm: written.vm && layVmOptions(base.vm, written.vm),
    image: written.image && toImage(written.image),
    packages: written.packages && present(written.packages),
    cloudInit: cloudInit && mergeMaps(base.cloudInit, cloudInit),
    labels: labels && { ...base.labels, ...Object.fromEntries(labels) },
    taints: written.taints && present(written.taints),
    tags: written.tags && [...new Set(present(written.tags))],
  };
}

function toImage(written: WrittenSettings['image'] & {}): Image | undefined {
  const { url, checksum, template, file } = written;
  if (file) return { file };
  if (template) return { template: /^\d+$/.test(template) ? Number(template) : template };
  return url && checksum ? { url, checksum } : undefined;
}

/** The volume in `image.file`, if its content type suits the machine's type (VM or container). */
export function imageFileOf({ image, type }: MachineSettings): ImageFile | undefined {
  if (!image || !('file' in image)) return undefined;
  return image.file.includes(':vztmpl/') === (type === 'lxc') ? image : undefined;
}

export function isRawMap(value: unknown): value is RawConfig {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function mergeMaps(base: RawConfig, nearer: RawConfig): RawConfig {
  const merged = new Map(Object.entries(base));
  const merges = (value: unknown): value is RawConfig =>
    isRawMap(value) && !isEmbeddedSecret(value);
  for (const [key, value] of Object.entries(nearer)) {
    const further = merged.get(key);
    merged.set(key, merges(further) && merges(value) ? mergeMaps(further, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Whether a cloud-config asks for the image's default user, in addition to Slipway's user. */
export function hasDefaultUser(cloudInit: RawConfig): boolean {
  return Array.isArray(cloudInit.users) && cloudInit.users.includes('default');
}
