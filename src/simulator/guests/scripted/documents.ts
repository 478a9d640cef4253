import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { ProgramError } from './shell/process';

/** Parses a file's documents as YAML 1.1, the version that Python and Go programs read. */
export function parseDocuments(text: string, source: string): unknown[] {
  return parseAllDocuments(text, { version: '1.1' }).map((document): unknown => {
    const [error] = document.errors;
    if (error) throw new ProgramError(`${source}: line ${error.linePos?.[0].line}: invalid YAML`);
    return document.toJS() as unknown;
  });
}

export function check<T>(schema: z.ZodType<T>, value: unknown, source: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new ProgramError(`${source}: ${problems.join('; ')}`);
}

export function parseFile<T>(schema: z.ZodType<T>, text: string, source: string): T {
  return check(schema, parseDocuments(text, source)[0] ?? {}, source);
}

/** Accepts a list of strings, or a single string. */
export const oneOrMany = z
  .union([z.string().transform((item) => [item]), z.array(z.string())])
  .default([]);

/** Parses a Proxmox setting such as `name=eth0,ip=dhcp`. */
export function propertiesOf(setting = ''): Record<string, string | undefined> {
  const pairs = setting.split(',').map((property) => property.split('='));
  return Object.fromEntries(pairs.map(([key = '', value]) => [key, value]));
}
