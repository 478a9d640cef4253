import { join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { digestOf } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import type { SecretsStore } from '../keptSecrets';

/** The key is the last value in the file, so a truncated file has only part of it. */
const wholeKey = z
  .string()
  .refine((key) => /-----END [A-Z\d ]+-----/.test(Buffer.from(key, 'base64').toString()));

const bundleSchema = z.object({
  certs: z.object({ os: z.object({ crt: z.string(), key: wholeKey }) }),
});

export const talosSecrets: SecretsStore = {
  path: (home, cluster, id) => join(home, 'talos', `${cluster}-${id}.secrets.yaml`),
  inSpec: ({ talos }) => talos.secrets && { path: ['talos', 'secrets'], reference: talos.secrets },
  recoveryHint:
    'If the spec has `talos.secrets`, run the command on the spec. With a talosconfig, `slipway secrets recover` reads them from a control plane.',

  idOf(text) {
    try {
      return digestOf(bundleSchema.parse(parse(text)).certs.os.crt);
    } catch {
      return undefined;
    }
  },
};

export function idOfGiven(text: string): string {
  const id = talosSecrets.idOf(text);
  if (id) return id;
  throw new SlipwayError("`talos.secrets` does not contain Talos's secrets.", {
    hint: 'Use the complete file that `talosctl gen secrets` writes.',
  });
}
