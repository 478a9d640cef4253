import { z } from 'zod';
import { SlipwayError } from '../support/errors';

// Proxmox does not check the types of what it returns: numbers may come as text, and a false
// flag as 0, as "" or not at all.
export const integer = z.union([z.number(), z.string().regex(/^\d+$/)]).transform(Number);
export const amount = z.coerce.number().catch(0);
export const flag = amount.transform((value) => value !== 0);
export const text = z.union([z.string(), z.number()]).transform(String);
export const optionalText = text
  .optional()
  .catch(undefined)
  .transform((value) => value || undefined);
/** Proxmox returns each byte of a file or of a program's output as one character. */
export const byteText = optionalText.transform((bytes = '') =>
  Buffer.from(bytes, 'latin1').toString(),
);
export const wordList = optionalText.transform(
  (value): string[] => value?.match(/[^,;\s]+/g) ?? [],
);

export function parseReply<T>(schema: z.ZodType<T>, data: unknown, what: string): T {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  throw new SlipwayError(`Proxmox sent ${what} in a form that Slipway does not understand.`, {
    evidence: z.prettifyError(result.error).slice(0, 1000),
    hint: 'Check that the address points to Proxmox VE 8 or 9.',
  });
}
