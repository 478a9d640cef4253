/** The parts of an Ignition config that OKD's machines use. Anything else is rejected. */
import { z } from 'zod';
import { ProgramError } from '../shell/process';
import type { System } from '../system';
import { addUser, setPasswordHash } from '../users';

export const configPort = 22623;
export type Role = 'master' | 'worker';

const sources = z.array(z.strictObject({ source: z.string() })).default([]);
const file = z.strictObject({
  path: z.string().startsWith('/'),
  mode: z.int().default(0o644),
  overwrite: z.boolean().optional(),
  contents: z.strictObject({ source: z.string().regex(/^data:[^,]*;base64,/) }),
});
const user = z.strictObject({
  name: z.literal('core'),
  sshAuthorizedKeys: z.array(z.string()).default([]),
  passwordHash: z.string().optional(),
});

const configSchema = z
  .strictObject({
    ignition: z.strictObject({
      version: z.enum(['3.2.0', '3.3.0']),
      config: z.strictObject({ merge: sources }).optional(),
      security: z
        .strictObject({ tls: z.strictObject({ certificateAuthorities: sources }) })
        .optional(),
    }),
    kernelArguments: z.strictObject({ shouldExist: z.array(z.string()) }).optional(),
    passwd: z.strictObject({ users: z.array(user) }).optional(),
    storage: z.strictObject({ files: z.array(file) }).optional(),
  })
  .refine(
    ({ ignition, kernelArguments }) => !kernelArguments || ignition.version !== '3.2.0',
    'unused key kernelArguments',
  );

export type IgnitionConfig = z.infer<typeof configSchema>;

function dataUrl(content: string): string {
  return `data:text/plain;charset=utf-8;base64,${Buffer.from(content).toString('base64')}`;
}

export function contentOf(url: string): string {
  return Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString();
}

export function fileEntry(path: string, content: string): object {
  return { path, mode: 0o600, overwrite: true, contents: { source: dataUrl(content) } };
}

export function loginSection(sshAuthorizedKeys: string[]): object {
  return { users: [{ name: 'core', sshAuthorizedKeys }] };
}

export function pointerConfig(zone: string, role: Role, authority: string): string {
  const merge = [{ source: `https://api-int.${zone}:${configPort}/config/${role}` }];
  const tls = { certificateAuthorities: [{ source: dataUrl(authority) }] };
  return JSON.stringify({ ignition: { config: { merge }, security: { tls }, version: '3.2.0' } });
}

export function readConfig(text: string): IgnitionConfig {
  try {
    return configSchema.parse(JSON.parse(text));
  } catch (error) {
    throw new ProgramError(`Ignition failed: config is not valid: ${String(error)}`);
  }
}

export function applyConfig({ files }: System, { storage, passwd }: IgnitionConfig): void {
  for (const { path, mode, contents } of storage?.files ?? []) {
    files.put(path, contentOf(contents.source), { mode });
  }
  for (const { name, sshAuthorizedKeys, passwordHash } of passwd?.users ?? []) {
    const keysFile = `${addUser(files, name)}/.ssh/authorized_keys`;
    const keys = [files.readOptional(keysFile) ?? '', ...sshAuthorizedKeys].join('\n');
    files.put(keysFile, `${keys}\n`, { owner: name, mode: 0o600 });
    if (passwordHash) setPasswordHash(files, name, passwordHash);
  }
}
