/** Completion, hover and outline from the schema. Its validation is not used: `parseSpec` is. */
import { TextDocument } from 'vscode-languageserver-textdocument';
import {
  getLanguageService,
  type LanguageService,
} from 'yaml-language-server/lib/esm/languageservice/yamlLanguageService.js';
import { descriptors } from '../../../distributions/descriptors';
import { MAX_SPEC_BYTES } from '../../../spec/limits';
import { toJsonSchema } from '../../../spec/reference/jsonSchema';
import type { Position } from './specText';

export type SchemaCompletion = Awaited<ReturnType<LanguageService['doComplete']>>['items'][number];
export type OutlineEntry = ReturnType<LanguageService['findDocumentSymbols2']>[number];

const SPEC_URI = 'slipway://editor/open.slipway.yaml';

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
  schemas: [
    {
      uri: 'slipway://schemas/cluster.json',
      fileMatch: ['*.slipway.yaml'],
      // The title would head every hover.
      schema: { ...toJsonSchema(descriptors), title: undefined },
    },
  ],
});

// The service keeps a parse for each URI and version. With one URI, it keeps only the latest.
let version = 0;

/** The service throws on some broken text, which then simply has nothing to offer. */
async function about<T>(
  text: string,
  ask: (document: TextDocument) => T | Promise<T>,
): Promise<T | undefined> {
  if (text.length > MAX_SPEC_BYTES) return undefined;
  // A `$schema` that is meant for other editors would replace ours.
  const ours = text.replaceAll('$schema', '_schema');
  try {
    return await ask(TextDocument.create(SPEC_URI, 'yaml', ++version, ours));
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
