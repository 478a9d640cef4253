import { formatBytes, listInWords, MIB, plural } from '../../support/format';
import { minimumSize, runsKubernetes } from '../defaults';
import { MAX_DEVICES } from '../limits';
import type { MachineEntry, MachineSettings, Problem, Role, SpecPath } from '../model';
import { error, formatPath, warning } from '../problems';
import type { SpecRules } from '../rules';
import type { WrittenSettings } from '../settings';
import { clashes, type CheckContext } from './context';

const BELOW_V2 = /^(kvm|qemu)(32|64)$|^(486|pentium\d?|athlon|phenom|core2?duo|Conroe|Penryn)$/;
const BELOW_V3 = /^(x86-64-v2|Nehalem|Westmere|SandyBridge|IvyBridge|Opteron)/;

/** Every place where machine settings are written. */
export function* writtenSettings(context: CheckContext): Generator<[SpecPath, WrittenSettings]> {
  yield [['defaults'], context.file.defaults ?? {}];
  for (const { path, written } of context.pools) {
    yield [path, written];
    for (const [index, machine] of (written.machines ?? []).entries()) {
      if (machine) yield [[...path, 'machines', index], machine];
    }
  }
}

export function* checkWrittenSettings(context: CheckContext): Generator<Problem> {
  for (const [parent, settings] of writtenSettings(context)) {
    const path = [...parent, 'image'];
    if (settings.image && !context.failures.touch(path)) yield* checkImage(settings.image, path);

    for (const key of ['extraDisks', 'pci'] as const) {
      if ((settings[key]?.length ?? 0) <= MAX_DEVICES) continue;
      const message = `${formatPath([...parent, key])} has more than the limit of ${MAX_DEVICES} entries.`;
      yield error([...parent, key], message);
    }
    const mounts = (settings.extraDisks ?? []).map((disk, index) => ({
      path: [...parent, 'extraDisks', index, 'mount'],
      mount: disk?.mount?.replace(/\/$/, ''),
    }));
    for (const [disk] of clashes(mounts, ({ mount }) => mount)) {
      const message = `${formatPath(disk.path)} is a duplicate: two disks are mounted at ${disk.mount}. Change one of them.`;
      yield error(disk.path, message);
    }
  }
}

function* checkImage(image: WrittenSettings['image'] & {}, path: SpecPath): Generator<Problem> {
  const name = formatPath(path);
  if (image.file) {
    if (image.template || image.url || image.checksum)
      yield error(path, `${name} cannot combine file with other keys. Keep only one source.`);
  } else if (image.template && (image.url || image.checksum)) {
    yield error(path, `${name} takes either template, or url with checksum. Keep only one.`);
  } else if (!image.template && !image.url) {
    yield error(path, `${name} needs template, file, or url with checksum.`);
  } else if (image.url && !image.checksum) {
    yield error(
      path,
      `${name} has a url but no checksum. Copy the checksum from the image's publisher.`,
    );
  }
}

/** Reports each problem once, where the setting is written, even if many machines inherit it. */
export function* checkMachines(context: CheckContext): Generator<Problem> {
  const { file, spec, failures } = context;
  if (!file.distribution) return;
  const seen = new Set<string>();
  for (const { role, path, entries } of spec.pools) {
    for (const entry of entries) {
      for (const { setting, text, mild } of objections(context, role, entry.settings)) {
        const origin = entry.origins[setting];
        if (!origin || seen.has(formatPath(origin))) continue;
        if (isOverriddenUnreadably(origin, [path, entry.path])) continue;
        seen.add(formatPath(origin));
        yield (mild ? warning : error)(origin, `${formatPath(origin)} ${text}`);
      }
    }
  }

  function isOverriddenUnreadably(origin: SpecPath, layers: MachineEntry['path'][]): boolean {
    return failures.touch(...layers.map((layer) => [...layer, ...origin.slice(-1)]));
  }
}

interface Objection {
  setting: keyof MachineSettings;
  /** The rest of the message, after the key's name. */
  text: string;
  mild?: boolean;
}

function* objections(
  { rules, all }: CheckContext,
  role: Role,
  settings: MachineSettings,
): Generator<Objection> {
  yield* sizeObjections(rules, role, settings);
  const isNode = runsKubernetes(role);
  const hasCloudInit = Object.keys(settings.cloudInit).length > 0;
  if (settings.arch === 'arm64' && /^(x86|kvm|qemu)/.test(settings.cpuType)) {
    yield { setting: 'cpuType', text: 'is an x86 CPU type, but the machine is arm64. Use "host".' };
  }
  if (settings.type === 'vm') {
    for (const text of conflictsOf(settings)) yield { setting: 'vm', text };
    if (settings.arch === 'arm64' && settings.firmware === 'bios')
      yield { setting: 'firmware', text: 'is bios, but arm64 supports only UEFI. Use "uefi".' };
  } else {
    const text = 'has no effect on containers.';
    if (settings.firmware) yield { setting: 'firmware', text, mild: true };
    if (Object.keys(settings.vm).length > 0) yield { setting: 'vm', text, mild: true };
  }
  if (settings.type === 'lxc') {
    if (isNode && !rules.nodes.runsInContainers) {
      const able = all.filter(({ nodes }) => nodes.runsInContainers).map(({ name }) => name);
      yield {
        setting: 'type',
        text: `is lxc, but only ${listInWords(able, 'or')} runs in containers. Use "vm".`,
      };
    }
    if (settings.pci.length > 0) {
      yield { setting: 'pci', text: 'works only on VMs. Remove it, or set "type: vm".' };
    }
    if (hasCloudInit) {
      const text = 'has no effect on containers, which have no cloud-init.';
      yield { setting: 'cloudInit', text, mild: true };
    }
  }
  if (!isNode) {
    const text = 'has no effect, because load balancers and databases are not Kubernetes nodes.';
    if (Object.keys(settings.labels).length > 0) yield { setting: 'labels', text, mild: true };
    if (settings.taints.length > 0) yield { setting: 'taints', text, mild: true };
  } else if (rules.nodes.ownSystem) {
    const text = `cannot be used with ${rules.name}, which has neither apt nor cloud-init. Remove it.`;
    if (settings.packages.length > 0) yield { setting: 'packages', text };
    if (hasCloudInit) yield { setting: 'cloudInit', text };
    const needsV3 = rules.nodes.ownSystem.cpuLevel === 'v3';
    if (BELOW_V2.test(settings.cpuType) || (needsV3 && BELOW_V3.test(settings.cpuType))) {
      const fix = `Use "host" or "${needsV3 ? 'x86-64-v3' : 'x86-64-v2-AES'}".`;
      yield { setting: 'cpuType', text: `is too old for ${rules.name} to boot on. ${fix}` };
    }
  }
}

function* sizeObjections(
  rules: SpecRules,
  role: Role,
  { cpu, memoryMiB, diskGiB }: MachineSettings,
): Generator<Objection> {
  const minimum = minimumSize(rules, role);
  const kind = `${runsKubernetes(role) ? `${rules.name} ` : ''}${role.replace('-', ' ')}`;
  const below = (has: string, needs: string): string =>
    `is ${has}, below the minimum of ${needs} for ${kind} machines.`;
  if (cpu < minimum.cpu) {
    const mild = rules.nodes.startsOnOneCore;
    yield { setting: 'cpu', text: below(String(cpu), plural(minimum.cpu, 'core')), mild };
  }
  if (memoryMiB < minimum.memoryMiB) {
    const inWords = (size: number): string =>
      size % 1024 === 0 ? formatBytes(size * MIB) : `${size} MiB`;
    const hint = memoryMiB <= 128 ? ` A bare number is MiB: did you mean ${memoryMiB}GiB?` : '';
    const text = below(inWords(memoryMiB), inWords(minimum.memoryMiB));
    yield { setting: 'memoryMiB', text: text + hint };
  }
  if (diskGiB < minimum.diskGiB) {
    yield { setting: 'diskGiB', text: below(`${diskGiB} GiB`, `${minimum.diskGiB} GiB`) };
  }
}

/** Conflicts that would stop the VM from starting. Each string follows the key's name. */
function* conflictsOf({ vm, cpu, memoryMiB, pci, arch }: MachineSettings): Generator<string> {
  if (Number(vm.balloon) > memoryMiB)
    yield `sets balloon higher than the machine's memory of ${memoryMiB} MiB.`;
  if (Number(vm.vcpus) > cpu) yield `sets vcpus higher than the machine's cpu count of ${cpu}.`;
  if (vm.hotplug?.includes('memory') && vm.numa !== '1')
    yield 'enables memory hot-plug, which also needs "numa: true".';
  if (pci.length > 0 && arch === 'amd64' && vm.machine?.includes('q35') === false)
    yield 'sets a machine type without PCI Express, which pci needs. Use "machine: q35".';
}
