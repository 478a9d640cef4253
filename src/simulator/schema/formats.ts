// The published schema gives most formats only by name. This file defines their rules.
import { isIP, isIPv4, isIPv6 } from 'node:net';

/** A parameter's definition, as the published schema writes it. */
export interface Definition {
  type?: string;
  optional?: number | string;
  format?: string | Definitions;
  enum?: string[] | null;
  pattern?: string;
  minimum?: number | string;
  maximum?: number | string;
  minLength?: number;
  maxLength?: number;
  requires?: string;
  items?: Definition;
  default_key?: number;
  alias?: string;
  keyAlias?: string;
}

export type Definitions = Record<string, Definition>;

interface TextFormat {
  accepts(value: string): boolean;
  complaint: string;
}

function matching(pattern: RegExp, complaint: string): TextFormat {
  return { accepts: (value) => pattern.test(value), complaint };
}

function cidrOr(words: string[], isAddress: (text: string) => boolean, bits: number): TextFormat {
  return {
    accepts(value) {
      const [, address = '', prefix] = /^(.+)\/(\d+)$/.exec(value) ?? [];
      return words.includes(value) || (isAddress(address) && Number(prefix) <= bits);
    },
    complaint: 'value does not look like a valid network configuration',
  };
}

const label = '[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?';
const dnsName = new RegExp(`^(${label}\\.)*${label}$`);
const storageId = '[a-z][a-z0-9_.-]*[a-z0-9]';
const volumeId = (alternatives: string): TextFormat =>
  matching(new RegExp(`^(${storageId}:.+${alternatives})$`, 'i'), 'unable to parse volume ID');

export const textFormats: Record<string, TextFormat> = {
  'pve-node': matching(new RegExp(`^${label}$`), 'value does not look like a valid node name'),
  'pve-vmid': matching(/^[1-9]\d{2,8}$/, 'value does not look like a valid VM ID'),
  'pve-configid': matching(/^[a-z][a-z0-9_-]+$/i, 'invalid configuration ID'),
  'pve-storage-id': matching(
    new RegExp(`^${storageId}$`, 'i'),
    'storage ID contains illegal characters',
  ),
  'pve-storage-content': matching(
    /^(images|rootdir|vztmpl|iso|backup|snippets|import|none)$/,
    'invalid content type',
  ),
  'pve-volume-id': volumeId(''),
  'pve-volume-id-or-absolute-path': volumeId('|/.*'),
  'pve-volume-id-or-qm-path': volumeId('|/.*|none|cdrom'),
  'pve-poolid': matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, 'pool name contains invalid characters'),
  'pve-tag': matching(/^[a-z0-9_][a-z0-9_+.-]*$/i, 'invalid characters in tag'),
  'pve-bridge-id': matching(/^[\w.-]+$/, 'invalid bridge ID'),
  'pve-realm': matching(/^[a-z][\w.-]+$/i, 'value does not look like a valid realm'),
  'pve-hotplug-features': matching(
    /^([01]|((network|disk|cpu|memory|usb|cloudinit)([,; ]|$))+)$/,
    'invalid hotplug feature',
  ),
  'pve-startup-order': matching(
    /^(((order|up|down)=)?\d+(,|$))+$/,
    'unable to parse startup options',
  ),
  'dns-name': matching(dnsName, 'value does not look like a valid DNS name'),
  'disk-size': matching(/^\d+(\.\d+)?[KMGT]?$/, 'value does not look like a valid disk size'),
  'mac-addr': matching(
    /^[a-f0-9][02468ace](:[a-f0-9]{2}){5}$/i,
    'value does not look like a valid unicast MAC address',
  ),
  urlencoded: matching(/^[-%a-zA-Z0-9_.!~*'()]*$/, 'invalid urlencoded string'),
  address: {
    accepts: (value) => isIP(value) !== 0 || dnsName.test(value),
    complaint: 'value does not look like a valid address',
  },
  ipv4: { accepts: isIPv4, complaint: 'value does not look like a valid IPv4 address' },
  ipv6: { accepts: isIPv6, complaint: 'value does not look like a valid IPv6 address' },
  'pve-ipv4-config': cidrOr(['dhcp', 'manual'], isIPv4, 32),
  'pve-ipv6-config': cidrOr(['dhcp', 'manual', 'auto'], isIPv6, 128),
};

function optional(keys: string, definition: Definition = {}): Definitions {
  return Object.fromEntries(keys.split(' ').map((key) => [key, { ...definition, optional: 1 }]));
}

const bootDevice = '((ide|sata|scsi|virtio|net|hostpci|usb)\\d+)';

/** Formats that are lists of `key=value`. */
export const propertyFormats: Record<string, Definitions> = {
  'pve-qm-boot': {
    ...optional('legacy', { default_key: 1, pattern: '[acdn]{1,4}' }),
    ...optional('order', { pattern: `${bootDevice}(;${bootDevice})*` }),
  },
  'pve-vm-cpu-conf': {
    ...optional('cputype', { default_key: 1 }),
    ...optional('flags guest-phys-bits hv-vendor-id level phys-bits reported-model'),
    ...optional('hidden', { type: 'boolean' }),
  },
  'pve-qm-ipconfig': {
    ...optional('ip', { format: 'pve-ipv4-config' }),
    ...optional('gw', { format: 'ipv4', requires: 'ip' }),
    ...optional('ip6', { format: 'pve-ipv6-config' }),
    ...optional('gw6', { format: 'ipv6', requires: 'ip6' }),
  },
  'pve-qm-hostpci': {
    ...optional('host', { default_key: 1 }),
    ...optional('mapping', { format: 'pve-configid' }),
    ...optional('device-id driver mdev romfile sub-device-id sub-vendor-id vendor-id'),
    ...optional('legacy-igd pcie rombar x-vga', { type: 'boolean' }),
  },
  'pve-qm-smbios1': {
    ...optional('uuid', { pattern: '[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}' }),
    ...optional('family manufacturer product serial sku version', {
      pattern: '[A-Za-z0-9+/]+={0,2}',
    }),
    ...optional('base64', { type: 'boolean' }),
  },
  'pve-qm-cicustom': optional('meta network user vendor', { format: 'pve-volume-id' }),
};

/** The number of slots for each `name[n]` parameter. */
export const slotCounts: Record<string, number> = {
  ide: 4,
  sata: 6,
  scsi: 31,
  virtio: 16,
  net: 32,
  ipconfig: 32,
  hostpci: 16,
  serial: 4,
  parallel: 3,
  usb: 14,
  numa: 8,
  virtiofs: 10,
  unused: 256,
  mp: 256,
  dev: 256,
};
