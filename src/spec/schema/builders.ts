import * as z from 'zod';
import { listInWords } from '../../support/format';
import type { RawConfig } from '../model';
import { closest, didYouMean } from '../problems';
import { FALSE_WORD, TRUE_WORD, type Dialect } from '../yaml/raw';
import type { TreeNode } from '../yaml/tree';

export type JsonSchema = Record<string, unknown>;

/** What messages, the JSON schema and the reference need to know beyond zod's own definition. */
export interface Notes {
  description?: string;
  default?: string | number | boolean;
  /** Completes the words "must be". */
  expected?: string;
  /** The spellings of a value, for other editors. */
  json?: JsonSchema;
  /** Set on a raw config. */
  dialect?: Dialect;
  /** The value may also be a list of these. */
  listOf?: z.ZodType;
  /** Nothing written here may appear in a message. */
  secret?: boolean;
  /** Set on a value that can name a local file. `beside` has the keys of the map that holds it. */
  isLocalPath?: (text: string, beside: string[]) => boolean;
  /**
   * Set on an item of a list that may be the path of a file, whose documents then take its place.
   * Says why a document of that file is refused, without quoting it.
   */
  refuseDocument?: (document: TreeNode) => string | undefined;
  /** The heading under which the reference lists keys that several places share. */
  heading?: string;
}

const registry = new WeakMap<z.core.$ZodType, Notes>();

export function notesOf(schema: z.core.$ZodType): Notes {
  return registry.get(schema) ?? {};
}

export function annotate<S extends z.ZodType>(schema: S, notes: Notes): S {
  const copy = schema.clone();
  registry.set(copy, { ...notesOf(schema), ...notes });
  return copy;
}

export function required<S extends z.ZodType>(schema: S, description: string): S {
  return annotate(schema, { description });
}

export function optional<S extends z.ZodType>(
  schema: S,
  description: string,
  fallback?: Notes['default'],
): z.ZodOptional<S> {
  return annotate(schema, { description, default: fallback }).optional();
}

export function unwrap(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodOptional ? schema.unwrap() : schema;
}

/** Why a value is refused, where "must be ..." does not say enough. It never quotes the value. */
export class Refusal {
  constructor(
    readonly reason: string,
    readonly suggestion?: string,
  ) {}
}

export type Value<T> = z.ZodPipe<z.ZodString, z.ZodTransform<T, string>>;

/** A single value, read from its text so that YAML's guess at its type does not matter. */
export function value<T>(
  expected: string,
  json: JsonSchema,
  read: (text: string) => T | Refusal | undefined,
): Value<T> {
  const schema = z.string().transform((written, context) => {
    const result = read(written.trim());
    if (result !== undefined && !(result instanceof Refusal)) return result;
    context.addIssue({ code: 'custom', params: { refusal: result } });
    return z.NEVER;
  });
  return annotate(schema as Value<T>, { expected, json });
}

export function textJson(pattern: RegExp): JsonSchema {
  return { type: ['string', 'number'], pattern: pattern.source };
}

export function text(expected: string, pattern: RegExp, maxLength = 255): Value<string> {
  return value(expected, { ...textJson(pattern), maxLength }, (written) => {
    if (written.length > maxLength) return new Refusal(`The limit is ${maxLength} characters.`);
    if (pattern.test(written)) return written;
    const tidy = written.toLowerCase().replace(/[_ ]+/g, '-');
    return pattern.test(tidy) ? new Refusal(didYouMean(tidy), tidy) : undefined;
  });
}

export function integer(minimum: number, maximum: number): Value<number> {
  const pattern = /^\+?\d+(\.0+)?$/;
  const json = { type: ['integer', 'string'], minimum, maximum, pattern: pattern.source };
  return value(`a whole number from ${minimum} to ${maximum}`, json, (written) => {
    const number = Number(written);
    return pattern.test(written) && number >= minimum && number <= maximum ? number : undefined;
  });
}

/** JSON Schema patterns have no flag for this. */
function anyCase(words: readonly string[]): JsonSchema {
  const bothCases = (letter: string): string => `[${letter.toUpperCase()}${letter}]`;
  const choices = words.map((word) => word.replace(/[a-z]/g, bothCases));
  return { type: 'string', pattern: `^(${choices.join('|')})$` };
}

export const flag = value(
  'true or false',
  { anyOf: [{ type: 'boolean' }, anyCase(['true', 'false', 'yes', 'no', 'on', 'off'])] },
  (written) => {
    if (TRUE_WORD.test(written)) return true;
    return FALSE_WORD.test(written) ? false : undefined;
  },
);

export function choice<const T extends string>(
  choices: readonly T[],
  synonyms: Record<string, NoInfer<T>> = {},
): Value<T> {
  const meanings = new Map<string, T>(Object.entries(synonyms));
  for (const word of choices) meanings.set(word, word);
  const json = { anyOf: [{ enum: choices }, anyCase([...meanings.keys()])] };
  return value(listInWords(choices, 'or'), json, (written) => {
    const meaning = meanings.get(written.toLowerCase());
    if (meaning) return meaning;
    const near = closest(written, choices);
    if (near === undefined) return undefined;
    return new Refusal(choices.length > 1 ? didYouMean(near) : '', near);
  });
}

export type ValueOrMap<Single extends z.ZodType, Full extends z.ZodType> = z.ZodUnion<
  readonly [Single, Full]
>;

/** A single value as the short form of a map. What is read keeps the form that was written. */
export function valueOrMap<Single extends z.ZodType, Full extends z.ZodType>(
  single: Single,
  map: Full,
): ValueOrMap<Single, Full> {
  const expected = `${notesOf(single).expected}, or a map`;
  return annotate(z.union([single, map] as const), { expected });
}

/** The two schemas of a `valueOrMap`. */
export function formsOf(
  schema: z.core.$ZodType,
): { single: z.core.$ZodType; map: z.core.$ZodType } | undefined {
  const [single, map] = schema instanceof z.ZodUnion ? schema.options : [];
  return single && map && { single, map };
}

/** The schema of a key or an item of this one, where the definition has any. */
export function childOf(
  parent: z.core.$ZodType | undefined,
  part: string | number,
): z.core.$ZodType | undefined {
  if (parent instanceof z.ZodArray) {
    // One item may stand without its list.
    return typeof part === 'number' ? parent.element : childOf(parent.element, part);
  }
  const schema = (parent && formsOf(parent)?.map) ?? parent;
  if (schema instanceof z.ZodRecord) return schema.valueType;
  if (!(schema instanceof z.ZodObject) || !Object.hasOwn(schema.shape, part)) return undefined;
  return unwrap(schema.shape[part] as z.core.$ZodType);
}

/** A map that is passed on to another program. */
export function raw(dialect: Dialect): z.ZodType<RawConfig> {
  const schema = z.unknown() as z.ZodType<RawConfig>;
  const json = { type: ['object', 'null'] };
  return annotate(schema, { dialect, json, expected: 'a map of keys and values' });
}
