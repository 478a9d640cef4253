import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { optionalText, parseReply, text } from './fields';
import { parseProperties } from './properties';

export const MAPPING_WORDS = { pci: 'PCI', usb: 'USB', dir: 'directory' };
export type MappingKind = keyof typeof MAPPING_WORDS;

export interface Mapping {
  name: string;
  description?: string;
  /** A host is listed once for each of its devices. */
  hosts: string[];
}

const mappingRow = z
  .object({ id: text, description: optionalText, map: z.array(text).default([]) })
  .transform(({ id, description, map }): Mapping => {
    const hosts = map.flatMap((device) => parseProperties(device, 'path').node ?? []);
    return { name: id, description, hosts };
  });

/** Proxmox omits the mappings on which the user has no Mapping privilege. */
export async function listMappings(
  client: ProxmoxClient,
  kind: MappingKind,
  signal?: AbortSignal,
): Promise<Mapping[]> {
  const data = await client.get(`/cluster/mapping/${kind}`, {}, signal);
  return parseReply(z.array(mappingRow), data, `its ${MAPPING_WORDS[kind]} mappings`);
}

export function listPciMappings(client: ProxmoxClient, signal?: AbortSignal): Promise<Mapping[]> {
  return listMappings(client, 'pci', signal);
}

/** The mapping that a VM option refers to. PCI devices have their own key in the spec. */
export function mappingIn(
  option: string,
  value: string,
): { kind: MappingKind; name: string } | undefined {
  const { mapping, dirid } = parseProperties(value, 'dirid');
  if (option.startsWith('usb') && mapping) return { kind: 'usb', name: mapping };
  return option.startsWith('virtiofs') && dirid ? { kind: 'dir', name: dirid } : undefined;
}
