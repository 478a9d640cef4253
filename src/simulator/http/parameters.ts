import { badParameters } from '../model/apiError';
import { percentDecode } from '../model/values';

export type RawParameters = Record<string, unknown>;

/** Decodes a form like Proxmox: `;` also separates fields, and an unescaped `=` ends a value. */
export function decodeForm(text: string): RawParameters {
  const values = new Map<string, string[]>();
  for (const field of text.split(/[&;]/)) {
    const [key, value] = field.split('=').map((part) => percentDecode(part.replaceAll('+', ' ')));
    if (key && value !== undefined) values.set(key, [...(values.get(key) ?? []), value]);
  }
  return Object.fromEntries(
    [...values].map(([key, list]) => [key, list.length === 1 ? list[0] : list]),
  );
}

export function decodeJson(text: string): RawParameters {
  const parsed: unknown = JSON.parse(text);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error('Not a HASH reference');
  }
  return Object.fromEntries(Object.entries(parsed).filter(([, value]) => value !== null));
}

function asText(value: unknown): string {
  return String(typeof value === 'boolean' ? Number(value) : value);
}

/** A request's parameters, from its path, query and body together. */
export class Parameters {
  constructor(private readonly raw: RawParameters) {}

  optional(name: string): string | undefined {
    return name in this.raw ? asText(this.raw[name]) : undefined;
  }

  text(name: string): string {
    const value = this.optional(name);
    if (value !== undefined) return value;
    throw badParameters({ [name]: 'property is missing and it is not optional' });
  }

  number(name: string, fallback?: number): number {
    const text = fallback === undefined ? this.text(name) : (this.optional(name) ?? fallback);
    if (Number.isFinite(Number(text))) return Number(text);
    throw badParameters({ [name]: `type check ('integer') failed - got '${text}'` });
  }

  flag(name: string): boolean {
    return this.optional(name) === '1';
  }

  array(name: string): string[] {
    const value = this.raw[name];
    return Array.isArray(value) ? value.map(asText) : [this.text(name)];
  }

  except(...names: string[]): Record<string, string> {
    const kept = Object.keys(this.raw).filter((name) => !names.includes(name));
    return Object.fromEntries(kept.map((name) => [name, this.text(name)]));
  }
}
