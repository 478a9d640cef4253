// The text of /etc/pve/lxc/<vmid>.conf.
import type { Config, Guest, RawKey, Section } from '../model/guest';
import { percentDecode, splitList } from '../model/values';

const pendingSection = 'pve:pending';

/** Proxmox drops a line with any other `lxc.` key. */
const rawKeyName = new RegExp(
  '^lxc\\.(apparmor\\.(profile|allow_incomplete|allow_nesting|raw)|cap\\.(drop|keep)|' +
    'mount\\.(auto|entry|fstab)|include|arch|autodev|kmsg|idmap|group|environment|' +
    '(cgroup2?|prlimit|net|hook|init|signal|seccomp|log|start|console)\\..+|' +
    'sysctl\\.(fs\\.mqueue|kernel\\.(msg|sem|shm).*))$',
);

function encodeComment(line: string): string {
  return line.replace(/[^ -~]|[:%]/gu, (character) => encodeURIComponent(character));
}

function printSection({ config: { description = '', ...config }, rawKeys = [] }: Section): string {
  const comments = description ? description.replace(/\n+$/, '').split('\n') : [];
  const keys = Object.keys(config).sort();
  return [
    ...comments.map((line) => `#${encodeComment(line)}\n`),
    ...keys.map((key) => `${key}: ${config[key]}\n`),
    ...rawKeys.map(([key, value]) => `${key}: ${value}\n`),
  ].join('');
}

function pendingOf({ pending }: Guest): [string, Section][] {
  const config: Config = {};
  for (const [key, value] of Object.entries(pending)) {
    if (value !== null) config[key] = value;
    else config.delete = [...splitList(config.delete), key].join(',');
  }
  return Object.keys(config).length > 0 ? [[pendingSection, { config }]] : [];
}

export function printContainerConfig(guest: Guest): string {
  const snapshots = [...(guest.snapshots ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
  const sections = [...pendingOf(guest), ...snapshots].map(
    ([name, section]) => `\n[${name}]\n${printSection(section)}`,
  );
  return printSection(guest) + sections.join('');
}

function parseSection(text: string): Section {
  const config: Config = {};
  const rawKeys: RawKey[] = [];
  for (const line of text.split('\n')) {
    const [, rawKey, rawValue = ''] = /^(lxc\.[\w.-]+)(?::|\s*=)\s*(.*?)\s*$/.exec(line) ?? [];
    const [, key, value = ''] = /^([a-z][a-z_]*\d*):\s*(.+?)\s*$/.exec(line) ?? [];
    if (line.startsWith('#')) {
      config.description = `${config.description ?? ''}${percentDecode(line.slice(1))}\n`;
    } else if (rawKey && rawKeyName.test(rawKey)) {
      rawKeys.push([rawKey, rawValue]);
    } else if (key) {
      config[key] = value;
    }
  }
  return { config, rawKeys: rawKeys.length > 0 ? rawKeys : undefined };
}

/** Loads the text as the container's config. Lines below `[name]` belong to that snapshot. */
export function loadContainerConfig(guest: Guest, text: string): void {
  const [main = '', ...rest] = text.split(/^\[(pve:pending|[a-z][\w-]+)\][ \t]*$/im);
  const sections = new Map<string, Section>();
  for (let index = 0; index < rest.length; index += 2) {
    sections.set(rest[index] ?? '', parseSection(rest[index + 1] ?? ''));
  }
  const { delete: deleted, ...changed } = sections.get(pendingSection)?.config ?? {};
  sections.delete(pendingSection);
  const timeOf = ([, { config }]: [string, Section]): number => Number(config.snaptime ?? 0);

  Object.assign(guest, parseSection(main));
  guest.pending = {
    ...changed,
    ...Object.fromEntries(splitList(deleted).map((key) => [key, null])),
  };
  guest.snapshots = new Map([...sections].sort((a, b) => timeOf(a) - timeOf(b)));
}
