import * as z from 'zod';
import { EXTENSION_KEY } from '../files/document';
import type { AllRules } from '../rules';
import { formsOf, notesOf, type JsonSchema } from '../schema/builders';
import { clusterFile } from '../schema/cluster';

/** The JSON Schema for other editors. It accepts every notation that Slipway accepts. */
export function toJsonSchema(all: AllRules): JsonSchema {
  const { $schema, ...whole } = wholeSchema(all);
  const title = 'Slipway cluster';
  return { $schema, title, ...overBase(whole), if: { required: ['extends'] }, else: whole };
}

/** For a spec without a base. */
export function wholeSchema(all: AllRules): JsonSchema {
  const schema = z.toJSONSchema(clusterFile(all), {
    target: 'draft-7',
    io: 'input',
    override: ({ zodSchema, jsonSchema }) => addNotes(zodSchema, jsonSchema),
  });
  const ignored = { description: 'Ignored. A place for YAML anchors.' };
  return { ...schema, type: 'object', patternProperties: { [EXTENSION_KEY.source]: ignored } };
}

/** For a spec with a base: every key is optional and may be `null`. List items are unchanged. */
export function overBase(json: JsonSchema): JsonSchema {
  const { properties, additionalProperties, anyOf } = json as Parts;
  const relaxed = { ...json };
  delete relaxed.required;
  if (properties) {
    const keys = Object.entries(properties).map(([key, value]) => [key, removable(value)]);
    relaxed.properties = Object.fromEntries(keys);
  }
  if (additionalProperties) relaxed.additionalProperties = removable(additionalProperties);
  if (anyOf) relaxed.anyOf = anyOf.map(overBase);
  return relaxed;
}

interface Parts {
  type?: string | string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | false;
  anyOf?: JsonSchema[];
}

function removable(json: JsonSchema): JsonSchema {
  const relaxed = overBase(json);
  const { type, anyOf } = relaxed as Parts;
  if (type) relaxed.type = [...new Set([type, 'null'].flat())];
  if (anyOf) relaxed.anyOf = [...anyOf, { type: 'null', doNotSuggest: true }];
  return relaxed;
}

function addNotes(schema: z.core.$ZodType, json: JsonSchema): void {
  const notes = notesOf(schema);
  const isMap = schema instanceof z.ZodObject || schema instanceof z.ZodRecord;
  if (notes.json) {
    delete json.type;
    Object.assign(json, notes.json);
  }
  if (schema instanceof z.ZodArray) allowOneItem(schema, json);
  if (notes.secret) Object.assign(json, { type: 'object', minProperties: 1, maxProperties: 2 });
  else if (isMap && !json.required) json.type = ['object', 'null'];

  if (notes.default !== undefined) json.default = notes.default;
  if (notes.description) json.description = json.markdownDescription = notes.description;
  if (notes.expected && json.pattern) json.patternErrorMessage = `Must be ${notes.expected}.`;
}

/** Makes editors suggest only the list form, but also accept a single item without a list. */
function allowOneItem(schema: z.ZodArray, json: JsonSchema): void {
  if (json.type !== 'array') return;
  const isMap = schema.element instanceof z.ZodObject || notesOf(schema.element).dialect;
  const forms = formsOf(schema.element);
  let item = isMap ? { type: 'object' } : notesOf(schema.element).json;
  if (notesOf(schema.element).refuseDocument) item = { type: ['object', 'string'] };
  if (forms) item = { anyOf: [notesOf(forms.single).json, { type: 'object' }] };
  json.anyOf = [
    { type: 'array', items: json.items },
    { ...item, doNotSuggest: true },
    { type: 'null', doNotSuggest: true },
  ];
  delete json.type;
  delete json.items;
}
