// The value formats that Proxmox uses in parameters and config files.
import { createHash } from 'node:crypto';

export const MiB = 1024 ** 2;
export const GiB = 1024 ** 3;

const units = ['', 'K', 'M', 'G', 'T'];

export type Properties = Record<string, string>;

export function splitList(list: string | undefined): string[] {
  return (list ?? '').split(/[,;\s\0]+/).filter(Boolean);
}

/** Reads `value,key=value,...`; the value without a key is stored under `defaultKey`. */
export function parseProperties(text: string | undefined, defaultKey: string): Properties {
  const properties: Properties = {};
  for (const part of (text ?? '').split(',').filter(Boolean)) {
    const equals = part.indexOf('=');
    if (equals < 0) properties[defaultKey] = part;
    else properties[part.slice(0, equals)] = part.slice(equals + 1);
  }
  return properties;
}

/** Proxmox returns the keys sorted, not in the order in which they were sent. */
export function printProperties(first: string, rest: Record<string, string | undefined>): string {
  const given = Object.keys(rest).filter((key) => rest[key] !== undefined);
  return [first, ...given.sort().map((key) => `${key}=${rest[key]}`)].join(',');
}

export function isTrue(value: string | undefined): boolean {
  return /^(1|on|yes|true)$/i.test(value ?? '');
}

export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)([KMGT]?)$/.exec(text);
  return match ? Math.floor(Number(match[1]) * 1024 ** units.indexOf(match[2] ?? '')) : undefined;
}

/** Uses the largest unit that divides the size: 32G, but 3584M. */
export function printSize(bytes: number): string {
  const power = units.findLastIndex((_, index) => bytes % 1024 ** index === 0);
  return `${bytes / 1024 ** power}${units[power]}`;
}

/** Like Perl's uri_unescape, it leaves a malformed escape as it is. */
export function percentDecode(text: string): string {
  const bytes = Buffer.from(text)
    .toString('latin1')
    .replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(bytes, 'latin1').toString();
}

export function hashOf(algorithm: string, content: string | Buffer): string {
  return createHash(algorithm).update(content).digest('hex');
}

export function epochSeconds(): number {
  return Math.floor(Date.now() / 1000);
}

export function hex8(value: number): string {
  return value.toString(16).toUpperCase().padStart(8, '0');
}
