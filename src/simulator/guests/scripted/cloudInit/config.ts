import { z } from 'zod';
import { oneOrMany } from '../documents';

const commands = z.array(z.union([z.string(), z.array(z.string())])).default([]);

const user = z.looseObject({
  name: z.string(),
  sudo: oneOrMany,
  lock_passwd: z.boolean().default(true),
  passwd: z.string().optional(),
  hashed_passwd: z.string().optional(),
  plain_text_passwd: z.string().optional(),
  ssh_authorized_keys: z.array(z.string()).default([]),
});

const file = z.looseObject({
  path: z.string(),
  content: z.string().default(''),
  encoding: z.enum(['b64', 'base64', 'text/plain']).optional(),
  permissions: z
    .union([z.number(), z.string().transform((octal) => parseInt(octal, 8))])
    .default(0o644),
  append: z.boolean().optional(),
});

/** The simulated cloud-config keys. Other keys are kept so that a warning can list them. */
export const cloudConfigSchema = z.looseObject({
  hostname: z.string().optional(),
  fqdn: z.string().optional(),
  manage_etc_hosts: z.union([z.boolean(), z.enum(['localhost', 'template'])]).default(true),
  users: z.array(z.union([z.literal('default'), user])).default(['default']),
  ssh_authorized_keys: z.array(z.string()).default([]),
  /** The name and the password of the default user. */
  user: z.string().optional(),
  password: z.string().optional(),
  ssh_pwauth: z.boolean().optional(),
  disable_root: z.boolean().optional(),
  ssh_keys: z.record(z.string(), z.string()).default({}),
  write_files: z.array(file).default([]),
  bootcmd: commands,
  package_update: z.boolean().optional(),
  packages: z.array(z.string()).default([]),
  runcmd: commands,
  power_state: z.looseObject({ mode: z.literal('reboot') }).optional(),
});

export type CloudUser = z.infer<typeof user>;
export type CloudConfig = z.infer<typeof cloudConfigSchema>;

export const metaDataSchema = z.looseObject({
  'instance-id': z.string().default('nocloud'),
  'local-hostname': z.string().optional(),
});
