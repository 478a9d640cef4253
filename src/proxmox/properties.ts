import { SlipwayError } from '../support/errors';

/** Parses `local:vm-1-disk-0,size=8G`. The value that has no key is stored under `defaultKey`. */
export function parseProperties(text: string, defaultKey?: string): Record<string, string> {
  const entries: [string, string][] = [];
  for (const part of text.split(',')) {
    const equals = part.indexOf('=');
    if (equals > 0) entries.push([part.slice(0, equals), part.slice(equals + 1)]);
    else if (defaultKey && part.trim()) entries.push([defaultKey, part]);
  }
  return Object.fromEntries(entries);
}

/** The reverse of `parseProperties`. Undefined values are left out. */
export function formatProperties(
  properties: Record<string, string | number | boolean | undefined>,
  defaultKey?: string,
): string {
  const parts: string[] = [];
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    const text = String(typeof value === 'boolean' ? Number(value) : value);
    // The format has no quoting, so a comma would start another setting.
    if (/[,\r\n]/.test(text) || text === '') {
      throw new SlipwayError(
        `Proxmox does not accept ${JSON.stringify(text)} as the value of ${key}.`,
        {
          hint: 'The value must not be empty, and must not contain a comma or a line break.',
        },
      );
    }
    if (key === defaultKey && !text.includes('=')) parts.unshift(text);
    else parts.push(`${key}=${text}`);
  }
  return parts.join(',');
}
