import { isTrue, splitList } from '../model/values';
import {
  propertyFormats,
  slotCounts,
  textFormats,
  type Definition,
  type Definitions,
} from './formats';

/** Maps a parameter's name to Proxmox's error message for it. */
export type Complaints = Record<string, string>;

const notInSchema =
  'property is not defined in schema and the schema does not allow additional properties';

const scalarTypes: Record<string, RegExp> = {
  boolean: /^[01]$/,
  integer: /^[+-]?\d+$/,
  number: /^[+-]?(\d+\.\d+|\d+\.|\.\d+|\d+)([eE][+-]?\d+)?$/,
};

function perlPattern(pattern: string): RegExp {
  const source = pattern.replace(/\(\?(\^\w*:|>)/g, '(?:').replaceAll('{,', '{0,');
  return new RegExp(`^${source}$`, pattern.includes('(?^i:') ? 'i' : '');
}

function definitionOf(definitions: Definitions, key: string): Definition | undefined {
  if (Object.hasOwn(definitions, key) && !key.endsWith('[n]')) return definitions[key];
  const [, family = '', slot] = /^([a-z]+)(0|[1-9]\d*)$/.exec(key) ?? [];
  return Number(slot) < (slotCounts[family] ?? Infinity) ? definitions[`${family}[n]`] : undefined;
}

function readPropertyList(definitions: Definitions, text: string): Record<string, string> {
  const defaultKey = Object.keys(definitions).find((key) => definitions[key]?.default_key);
  const values: Record<string, string> = {};
  for (const part of text.split(',').filter((candidate) => candidate.trim())) {
    const pair = /^([^=]+)=(.+)$/.exec(part);
    if (!pair && part.includes('='))
      throw new Error('missing key in comma-separated list property');
    const givenKey = pair?.[1] ?? defaultKey;
    if (!givenKey) throw new Error('value without key, but schema does not define a default key');
    const { alias: key = givenKey, keyAlias } = definitions[givenKey] ?? {};
    if (key in values) throw new Error(`duplicate key in comma-separated list property: ${key}`);
    if (keyAlias) values[keyAlias] = givenKey;
    const value = pair?.[2] ?? part;
    // Only inside a property list may a boolean be a word, such as `on` or `yes`.
    const isWord =
      definitions[key]?.type === 'boolean' && /^(on|off|yes|no|true|false)$/i.test(value);
    values[key] = isWord ? String(Number(isTrue(value))) : value;
  }
  return values;
}

function checkPropertyList(definitions: Definitions, text: string): string | undefined {
  try {
    const complaints = Object.entries(validate(definitions, readPropertyList(definitions, text)));
    if (complaints.length === 0) return undefined;
    return ['format error', ...complaints.map(([key, why]) => `${key}: ${why}`)].join('\n');
  } catch (error) {
    return (error as Error).message;
  }
}

function checkFormat(format: string | Definitions, text: string): string | undefined {
  if (typeof format !== 'string') return checkPropertyList(format, text);
  const properties = propertyFormats[format];
  if (properties) return checkPropertyList(properties, text);
  const rule = textFormats[format.replace(/-list$/, '')];
  const values = format.endsWith('-list') ? splitList(text) : [text];
  return rule && !values.every((value) => rule.accepts(value)) ? rule.complaint : undefined;
}

function checkText(definition: Definition, text: string): string | undefined {
  const { type = 'string', format, pattern, minimum, maximum, minLength, maxLength } = definition;
  if (scalarTypes[type]?.test(text) === false)
    return `type check ('${type}') failed - got '${text}'`;
  const formatComplaint = format && checkFormat(format, text);
  if (formatComplaint) return `invalid format - ${formatComplaint}\n`;
  if (definition.enum && !definition.enum.includes(text)) {
    return `value '${text}' does not have a value in the enumeration '${definition.enum.join(', ')}'`;
  }
  if (pattern && !perlPattern(pattern).test(text)) return 'value does not match the regex pattern';
  const length = [...text].length;
  if (length > (maxLength ?? Infinity)) return `value may only be ${maxLength} characters long`;
  if (length < (minLength ?? 0)) return `value must be at least ${minLength} characters long`;
  if (Number(text) > Number(maximum)) return `value must have a maximum value of ${maximum}`;
  if (Number(text) < Number(minimum)) return `value must have a minimum value of ${minimum}`;
  return undefined;
}

function checkValue(definition: Definition, value: unknown): string | undefined {
  const { type = 'string', format } = definition;
  if (type === 'array') {
    const items: unknown[] = Array.isArray(value) ? value : [value];
    return items.map((item) => checkValue(definition.items ?? {}, item)).find(Boolean);
  }
  if (typeof value === 'boolean') {
    return type === 'boolean' ? undefined : `type check ('${type}') failed - got JSON::PP::Boolean`;
  }
  if (typeof value !== 'object') return checkText(definition, String(value));
  if (Array.isArray(value) && typeof format === 'string' && format.endsWith('-list')) {
    return checkText(definition, value.join(','));
  }
  return `type check ('${type}') failed - got ${Array.isArray(value) ? 'ARRAY' : 'HASH'}`;
}

export function validate(definitions: Definitions, values: Record<string, unknown>): Complaints {
  const complaints: Complaints = {};
  for (const [key, { optional, alias }] of Object.entries(definitions)) {
    if (Number(optional) === 1 || alias || key.endsWith('[n]') || key in values) continue;
    complaints[key] = 'property is missing and it is not optional';
  }
  for (const [key, value] of Object.entries(values)) {
    const definition = definitionOf(definitions, key);
    const complaint = definition ? checkValue(definition, value) : notInSchema;
    if (complaint) complaints[key] = complaint;
    const partner = definition?.requires;
    if (partner && !(partner in values)) {
      complaints[partner] = `missing property - '${key}' requires this property`;
    }
  }
  return complaints;
}
