import * as z from 'zod';
import { listInWords } from '../../support/format';
import type { RawConfig } from '../model';
import { closest, didYouMean } from '../problems';
import { FALSE_WORD, TRUE_WORD, type Dialect } from '../yaml/raw';
import type { TreeNode } from '../yaml/tree';

export type JsonSchema = Record<string, unknown>;

/** Metadata beyond zod's definition, for messages, the JSON Schema and the spec reference. */
export interface Notes {
  description?: string;
  default?: string | number | boolean;
  /** Completes the words "must be". */
  expected?: string;
  /** The accepted notations of a value, for other editors. */
  json?: JsonSchema;
  /** Set on a raw config. */
  dialect?: Dialect;
  /** The value may also be a list of these. */
  listOf?: z.ZodType;
  /** Nothing written here may appear in a message. */
  secret?: boolean;
  /** Set on a value that can name a local file. `beside` lists the keys of the enclosing map. */
  isLocalPath?: (text: string, beside: string[]) => boolean;
  /**
   * Set on a list item that may be the path of a file, whose YAML documents then replace the item.
   * Returns why a document in that file is refused, without quoting the document.
   */
  refuseDocument?: (document: TreeNode) => string | undefined;
  /** The heading in the spec reference for keys that several sections share. */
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

/** A scalar, parsed from its source text so that the type that YAML infers does not matter. */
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

/** JSON Schema patterns have no case-insensitive flag. */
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

/** A map that has a scalar shorthand. The parsed value keeps the form that was written. */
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

/** The schema of one key or item of `parent`, if one is defined. */
export function childOf(
  parent: z.core.$ZodType | undefined,
  part: string | number,
): z.core.$ZodType | undefined {
  if (parent instanceof z.ZodArray) {
    // A single item may be written without a list.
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
