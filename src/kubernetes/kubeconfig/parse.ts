import { Composer, Document, isScalar, Parser } from 'yaml';
import type { CST } from 'yaml';
import { SlipwayError } from '../../support/errors';
import { DECRYPT_FIRST } from '../../support/sops';
import { SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { encryptedValues, garbledValues } from '../../support/yamlValues';
import { readNumbersInExtensions, withoutNumbersAndDates } from './numbers';
import { dropRepeatedKeys } from './repeatedKeys';
import { checkSize } from './size';

export type Settings = Record<string, unknown>;

const LISTS = ['clusters', 'users', 'contexts'];
const MAX_ALIASES = 10_000;
const EMPTY = { apiVersion: 'v1', kind: 'Config' };

export function isSettings(value: unknown): value is Settings {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Parses as kubectl does (YAML 1.1 or JSON). Errors never quote the text, which holds keys. */
export function parseKubeconfig(
  original: string,
  source: string,
): { yaml: Document; isJson: boolean } {
  if (original.includes('\0'))
    throw notAKubeconfig(source, `it ${whyGarbled(original)}`, SAVE_AS_UTF8);
  const text = original.replace(/\r\n?/g, '\n');
  checkSize([{ source, text }]);
  const isJson = parsesAsJson(text);
  const faultAt = (offset: number, what: string, hint?: string): SlipwayError =>
    notAKubeconfig(source, `line ${text.slice(0, offset).split('\n').length} ${what}`, hint);

  const yaml = firstDocument(text, isJson, faultAt);
  const [garbled] = garbledValues(yaml, text);
  if (garbled) throw faultAt(garbled.range[0], whyGarbled(text), SAVE_AS_UTF8);
  if (encryptedValues(yaml).length > 0) {
    throw notAKubeconfig(source, 'it is encrypted with SOPS', DECRYPT_FIRST);
  }
  if (yaml.contents === null || (isScalar(yaml.contents) && yaml.contents.value === null)) {
    const { commentBefore, comment } = yaml.contents ?? {};
    yaml.contents = Object.assign(yaml.createNode(EMPTY), { commentBefore, comment });
  }
  readNumbersInExtensions(yaml);
  const { values, lossAt } = readValues(yaml, source);
  if (lossAt !== undefined) {
    throw faultAt(
      lossAt,
      'repeats a key with a different value, which can happen when two files are concatenated',
    );
  }
  const problem = findShapeProblem(values);
  if (problem) throw notAKubeconfig(source, problem);
  return { yaml, isJson };
}

function firstDocument(
  text: string,
  isJson: boolean,
  faultAt: (offset: number, what: string) => SlipwayError,
): Document {
  const composer = new Composer({
    // The library's warnings go to stderr, and quote the text.
    logLevel: 'error',
    uniqueKeys: false,
    ...(isJson ? {} : { version: '1.1', customTags: withoutNumbersAndDates }),
  });
  let first: Document | undefined;
  for (const document of composer.compose(untilFirstError(text), true, text.length)) {
    const [error] = document.errors;
    if (error) throw faultAt(error.pos[0], describeYamlError(error.code));
    if (!first) {
      first = document;
      continue;
    }
    const { contents, commentBefore, comment } = document;
    if (contents && !(isScalar(contents) && contents.value === null)) {
      throw faultAt(document.range[0], 'starts a second YAML document, which kubectl ignores');
    }
    const comments = [
      first.comment,
      commentBefore,
      contents?.commentBefore,
      contents?.comment,
      comment,
    ];
    first.comment = comments.filter(Boolean).join('\n') || null;
  }
  return first ?? new Document();
}

function* untilFirstError(text: string): Generator<CST.Token> {
  for (const token of new Parser().parse(text)) {
    yield token;
    if (token.type === 'error') return;
  }
}

function parsesAsJson(text: string): boolean {
  try {
    return isSettings(JSON.parse(text));
  } catch {
    return false;
  }
}

function describeYamlError(code: string): string {
  return code === 'TAB_AS_INDENT' ? 'is indented with a tab' : 'is not valid YAML';
}

export function valuesOf(yaml: Document): unknown {
  return yaml.toJS({ maxAliasCount: MAX_ALIASES });
}

function readValues(yaml: Document, source: string): { values: unknown; lossAt?: number } {
  try {
    const lossAt = dropRepeatedKeys(yaml);
    return { values: valuesOf(yaml), lossAt };
  } catch {
    throw notAKubeconfig(source, 'it has an alias with no anchor, or too many aliases');
  }
}

function findShapeProblem(values: unknown): string | undefined {
  if (!isSettings(values)) return 'it is not a map of settings';
  if ((values.kind || 'Config') !== 'Config') return 'its kind is not Config';
  if ((values.apiVersion || 'v1') !== 'v1') return 'its apiVersion is not v1';
  for (const key of LISTS) {
    const list = values[key] ?? [];
    if (!Array.isArray(list) || !list.every(isSettings)) return `"${key}" is not a list of entries`;
    const seen = new Set<unknown>();
    for (const { name } of list) {
      if (seen.has(name)) return `two ${key} are named "${String(name)}"`;
      seen.add(name);
    }
  }
  return undefined;
}

function notAKubeconfig(
  source: string,
  reason: string,
  fix = 'Correct the file, then try again.',
): SlipwayError {
  return new SlipwayError(`Cannot use ${source} as a kubeconfig: ${reason}.`, {
    hint: `${fix} The file was not changed.`,
  });
}
