/** Completion, hover and outline from the schema. Validation uses `parseSpec` instead. */
import { TextDocument } from 'vscode-languageserver-textdocument';
import {
  getLanguageService,
  type LanguageService,
} from 'yaml-language-server/lib/esm/languageservice/yamlLanguageService.js';
import { descriptors } from '../../../distributions/descriptors';
import { MAX_SPEC_BYTES } from '../../../spec/limits';
import { overBase, wholeSchema } from '../../../spec/reference/jsonSchema';
import type { Position } from './specText';

export type SchemaCompletion = Awaited<ReturnType<LanguageService['doComplete']>>['items'][number];
export type OutlineEntry = ReturnType<LanguageService['findDocumentSymbols2']>[number];

const whole = wholeSchema(descriptors);
// A spec with a base has no required keys, so completion does not insert any automatically.
const SCHEMAS = { whole, extending: overBase(whole) };

const service = getLanguageService({
  schemaRequestService: () => Promise.reject(new Error('Only the built-in schema is used.')),
  workspaceContext: { resolveRelativePath: (path) => path },
});
service.configure({
  completion: true,
  hover: true,
  hoverSchemaSource: false,
  indentation: '  ',
  customTags: [],
  schemas: Object.entries(SCHEMAS).map(([name, schema]) => ({
    uri: `slipway://schemas/${name}.json`,
    fileMatch: [`*.${name}.yaml`],
    // The service mutates the schemas that it is given.
    schema: structuredClone(schema),
  })),
});

// The service keeps a parse for each URI and version. With fixed URIs, it keeps only the latest.
let version = 0;

/** The service throws on some invalid text. In that case, offer nothing. */
async function about<T>(
  text: string,
  ask: (document: TextDocument) => T | Promise<T>,
): Promise<T | undefined> {
  if (text.length > MAX_SPEC_BYTES) return undefined;
  // A `$schema` that is meant for other editors would replace ours.
  const ours = text.replaceAll('$schema', '_schema');
  const name = /^extends *:/m.test(text) ? 'extending' : 'whole';
  try {
    return await ask(
      TextDocument.create(`slipway://editor/open.${name}.yaml`, 'yaml', ++version, ours),
    );
  } catch {
    return undefined;
  }
}

export async function schemaCompletions(
  text: string,
  position: Position,
): Promise<SchemaCompletion[]> {
  const list = await about(text, (document) => service.doComplete(document, position, false));
  return list?.items ?? [];
}

/** As Markdown. */
export async function schemaHover(text: string, position: Position): Promise<string | undefined> {
  const contents = (await about(text, (document) => service.doHover(document, position)))?.contents;
  return typeof contents === 'object' && 'value' in contents
    ? contents.value || undefined
    : undefined;
}

export async function outline(text: string): Promise<OutlineEntry[]> {
  return (await about(text, (document) => service.findDocumentSymbols2(document))) ?? [];
}
