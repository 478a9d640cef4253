/** Whether the value at the cursor is a secret, a path or an enum. */
import * as z from 'zod';
import {
  childOf,
  formsOf,
  notesOf,
  type JsonSchema,
  type Notes,
} from '../../../spec/schema/builders';
import { secret } from '../../../spec/schema/values';
import { SECRET_KEY } from '../../../spec/secrets';
import type { Cursor } from './cursor';
import type { SpecText } from './specText';

export const SECRET_FORMS: [snippet: string, description: string][] = [
  ['{ env: ${1:NAME} }', 'An environment variable'],
  ['{ file: ${1:PATH} }', 'A file'],
  ['{ sops: ${1:PATH} }', 'A whole SOPS file'],
  ['{ sops: ${1:PATH}, key: ${2:KEY} }', 'One value of a SOPS file'],
];

function notesAt({ document }: SpecText, { path }: Pick<Cursor, 'path'>): Notes {
  const embedded = path.lastIndexOf(SECRET_KEY);
  let schema =
    embedded < 0
      ? document.schemaAt(path)
      : path.slice(embedded + 1).reduce<z.core.$ZodType | undefined>(childOf, secret);
  if (schema instanceof z.ZodArray) schema = schema.element;
  return schema ? notesOf(formsOf(schema)?.single ?? schema) : {};
}

/** Such as `distribution`, or a key that is true or false. */
export function isChoice(text: SpecText, cursor: Pick<Cursor, 'path'>): boolean {
  const forms = notesAt(text, cursor).json?.anyOf;
  const lists = (form: JsonSchema): boolean => 'enum' in form || form.type === 'boolean';
  return Array.isArray(forms) && (forms as JsonSchema[]).some(lists);
}

export function isSecret(text: SpecText, cursor: Pick<Cursor, 'path'>): boolean {
  return notesAt(text, cursor).secret === true;
}

/**
 * The file path at the cursor, without a patch file's "@". Undefined if the value is not a path.
 */
export function pathAt(text: SpecText, cursor: Cursor): string | undefined {
  const { isLocalPath, refuseDocument } = notesAt(text, cursor);
  const written = cursor.before + cursor.after;
  if (cursor.path.join() === 'extends') return written;
  if (refuseDocument) return written.replace(/^@/, '');
  const parent = text.document.nodeAt(cursor.path.slice(0, -1));
  const beside = parent?.kind === 'map' ? [...parent.entries.keys()] : [];
  return isLocalPath?.(written, beside) ? written : undefined;
}
