/** Reads `backup.json`. Its values are printed and compared, so control characters are rejected. */
import { z } from 'zod';
import { SlipwayError } from '../../support/errors';
import { decodeText } from '../../support/text';
import { damaged, notABackup } from './faults';
import type { BackupFacts } from '../model/backup';

export const FACTS_ENTRY = 'backup.json';
export const BACKUP_FORMAT = 1;

const word = z.string().regex(/^[!-~]{1,253}$/);
const formatSchema = z.object({ format: z.number().int() });

const factsSchema = z.object({
  format: z.literal(BACKUP_FORMAT),
  cluster: word,
  distribution: word,
  version: word,
  holds: z.enum(['etcd', 'postgres', 'keys']),
  machine: word,
  address: word.optional(),
  takenAt: z.iso.datetime({ offset: true }),
  kubernetesVersion: word.optional(),
  settings: z
    .object({
      podCidr: word,
      serviceCidr: word,
      ipv6: z.object({ podCidr: word, serviceCidr: word }).optional(),
      cni: word.optional(),
      features: z.array(word).optional(),
    })
    .optional(),
});

export function readFacts(bytes: Buffer, name: string): BackupFacts {
  let data: unknown;
  try {
    data = JSON.parse(decodeText(bytes));
  } catch {
    throw damaged(name, `its ${FACTS_ENTRY} is not JSON`);
  }
  const format = formatSchema.safeParse(data).data?.format;
  if (format === undefined)
    throw notABackup(name, `its ${FACTS_ENTRY} was written by another program`);
  if (format > BACKUP_FORMAT) {
    throw new SlipwayError(`${name} was written by a newer Slipway, in format ${format}.`, {
      code: 'backup-too-new',
      hint: 'Update Slipway.',
    });
  }
  const { data: facts, error } = factsSchema.safeParse(data);
  if (facts) return facts;
  throw damaged(name, `its ${FACTS_ENTRY} has no valid \`${error.issues[0]?.path.join('.')}\``);
}
