// Generates the JSON Schema and the spec reference from the spec's definition.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { descriptors } from '../src/distributions/descriptors';
import { toJsonSchema } from '../src/spec/reference/jsonSchema';
import { toMarkdown } from '../src/spec/reference/markdown';

const root = new URL('..', import.meta.url);
const template = readFileSync(new URL('src/spec/reference/template.md', root), 'utf8');

function write(path: string, text: string): void {
  const file = new URL(path, root);
  mkdirSync(new URL('.', file), { recursive: true });
  writeFileSync(file, text);
  console.log(`Wrote ${path}`);
}

write('schemas/slipway.schema.json', `${JSON.stringify(toJsonSchema(descriptors), null, 2)}\n`);
write('docs/spec.md', toMarkdown(template, descriptors));
