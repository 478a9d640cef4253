import * as z from 'zod';
import type { AllRules } from '../rules';
import { formsOf, notesOf, type JsonSchema } from '../schema/builders';
import { clusterFile } from '../schema/cluster';

/** The format for other editors. It accepts every spelling that Slipway does. */
export function toJsonSchema(all: AllRules): JsonSchema {
  const schema = z.toJSONSchema(clusterFile(all), {
    target: 'draft-7',
    io: 'input',
    override: ({ zodSchema, jsonSchema }) => addNotes(zodSchema, jsonSchema),
  });
  return { ...schema, title: 'Slipway cluster', type: 'object' };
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

/** Editors complete only the list, but do not mark an item that stands without one. */
function allowOneItem(schema: z.ZodArray, json: JsonSchema): void {
  if (json.type !== 'array') return;
  const isMap = schema.element instanceof z.ZodObject || notesOf(schema.element).dialect;
  const forms = formsOf(schema.element);
  let item = isMap ? { type: 'object' } : notesOf(schema.element).json;
  if (forms) item = { anyOf: [notesOf(forms.single).json, { type: 'object' }] };
  json.anyOf = [
    { type: 'array', items: json.items },
    { ...item, doNotSuggest: true },
    { type: 'null', doNotSuggest: true },
  ];
  delete json.type;
  delete json.items;
}
