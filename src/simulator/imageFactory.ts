/** The Talos Image Factory. Like the real one, it is shared and never deletes a schematic. */
import { createHash } from 'node:crypto';
import { parse, stringify } from 'yaml';
import { z } from 'zod';

/** The newest patch release of each minor version. */
export const talosPatches: Record<string, number> = { 'v1.12': 11, 'v1.13': 9, 'v1.14': 2 };

export const talosVersions = Object.entries(talosPatches).flatMap(([minor, newest]) => [
  `${minor}.0-beta.1`,
  ...Array.from({ length: newest + 1 }, (_, patch) => `${minor}.${patch}`),
]);

/** A subset of the official extensions. */
export const talosExtensions = [
  'amd-ucode',
  'amdgpu',
  'drbd',
  'gvisor',
  'i915',
  'intel-ucode',
  'iscsi-tools',
  'nfs-utils',
  'qemu-guest-agent',
  'tailscale',
  'util-linux-tools',
  'zfs',
].map((name) => `siderolabs/${name}`);

export interface TalosImage {
  version: string;
  extensions: string[];
}

const schematicSchema = z.strictObject({
  customization: z.strictObject({
    systemExtensions: z.strictObject({ officialExtensions: z.array(z.string()) }),
  }),
});

const extensionsById = new Map<string, string[]>();

/** Returns the schematic's ID: the digest of the schematic in the Factory's own formatting. */
export function registerSchematic(text: string): string {
  const schematic = schematicSchema.parse(parse(text));
  const canonical = stringify(schematic, { indent: 4 });
  const id = createHash('sha256').update(canonical).digest('hex');
  extensionsById.set(id, schematic.customization.systemExtensions.officialExtensions);
  return id;
}

const imagePath = /factory\.talos\.dev\/image\/(\w{64})\/([^/]+)\/nocloud-(?:amd|arm)64\.qcow2$/;

/** An unknown extension is detected only here, when the image is built. */
export function talosImageAt(url: string): TalosImage | undefined {
  const [, id = '', version = ''] = imagePath.exec(url) ?? [];
  const extensions = extensionsById.get(id);
  if (!extensions?.every((name) => talosExtensions.includes(name))) return undefined;
  return talosVersions.includes(version) ? { version, extensions } : undefined;
}
