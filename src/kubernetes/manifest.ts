/** Reads YAML or JSON as kubectl and helm do. */
import { LineCounter, parseAllDocuments, type Document, type ScalarTag, type Tags } from 'yaml';
import { z } from 'zod';
import type { RawConfig } from '../spec/model';
import { isRawMap } from '../spec/settings';
import { messageOf, SlipwayError } from '../support/errors';
import { SAVE_AS_UTF8, whyGarbled } from '../support/text';
import { encryptedValues, garbledValues } from '../support/yamlValues';
import type { KubernetesObject } from './objects';

/** An object exported from a cluster has these fields, which make server-side apply reject it. */
const SET_BY_THE_API = ['creationTimestamp', 'managedFields', 'resourceVersion', 'uid'];

const MUST_BE_YAML = 'It must be YAML or JSON that `kubectl apply -f` accepts.';
const NAME_AS_SOPS =
  'Refer to the file as { sops: PATH }, so that Slipway decrypts it with your sops.';

/** Kubernetes reads YAML 1.1 (`0644` is octal, `yes` is true), but dates and times stay text. */
function kubernetesTags(tags: Tags): Tags {
  const kept = (tags as ScalarTag[]).filter(({ tag, format, test }) => {
    const type = tag.replace('tag:yaml.org,2002:', '');
    // The library's own floats include "." and "e5".
    const isFloat = type === 'float' && !test?.test('.inf');
    return !isFloat && type !== 'timestamp' && format !== 'TIME';
  });
  const float: ScalarTag = {
    tag: 'tag:yaml.org,2002:float',
    default: true,
    test: /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/,
    resolve: (text) => Number(text),
  };
  const octal: ScalarTag = {
    tag: 'tag:yaml.org,2002:int',
    default: true,
    test: /^0o[0-7]+$/,
    resolve: (text) => Number(text),
  };
  return [...kept, float, octal];
}

const word = (field: string, pattern: RegExp): z.ZodString => {
  const error = `has no valid ${field}`;
  return z.string({ error }).regex(pattern, { error });
};

// These go into a URL's path.
export const objectSchema = z.looseObject(
  {
    apiVersion: word('apiVersion', /^([a-z\d][a-z\d.-]*\/)?[a-z\d]+$/),
    kind: word('kind', /^[A-Za-z][A-Za-z\d-]*$/),
    metadata: z.looseObject(
      {
        name: word('metadata.name', /^(?!\.\.?$)[^/%\p{C}]+$/u),
        namespace: word('metadata.namespace', /^[a-z\d-]*$/).nullish(),
      },
      { error: 'has no metadata' },
    ),
  },
  { error: 'is not a Kubernetes object' },
);

const listSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().endsWith('List'),
  items: z.array(z.looseObject({})).nullable(),
});

function objectsIn(value: unknown): KubernetesObject[] {
  const list = listSchema.safeParse(value).data;
  if (list) {
    // In a list that the API wrote, the items omit their kind.
    const implied = { apiVersion: list.apiVersion, kind: list.kind.replace(/List$/, '') };
    return (list.items ?? []).flatMap((item) => objectsIn({ ...implied, ...item }));
  }
  const { data, error } = objectSchema.safeParse(value);
  if (!data) throw new Error(`The document ${error.issues[0]?.message}`);
  const metadata = Object.entries(data.metadata).filter(([key]) => !SET_BY_THE_API.includes(key));
  return [{ ...data, metadata: Object.fromEntries(metadata) as KubernetesObject['metadata'] }];
}

function asJson(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    throw new Error('The document refers to itself');
  }
}

function parseDocuments<T>(
  text: string,
  source: string,
  { convert, mustBe }: { convert: (value: unknown) => T[]; mustBe: string },
): T[] {
  if (text.includes('\0')) {
    throw new SlipwayError(`${source} ${whyGarbled(text)}.`, { hint: SAVE_AS_UTF8 });
  }
  const lineCounter = new LineCounter();
  const broken = (offset: number, why: string, hint = mustBe): SlipwayError =>
    new SlipwayError(`${source}, line ${lineCounter.linePos(offset).line}: ${why}.`, { hint });

  function checkValues(document: Document.Parsed): void {
    const [garbled] = garbledValues(document, text);
    if (garbled) throw broken(garbled.range[0], `A value ${whyGarbled(text)}`, SAVE_AS_UTF8);
    // An operator in the cluster decrypts this kind.
    if (String(document.get('kind')).endsWith('SopsSecret')) return;
    const [encrypted] = encryptedValues(document);
    if (!encrypted) return;
    throw broken(encrypted.range[0], 'The document is encrypted with SOPS', NAME_AS_SOPS);
  }

  function read(document: Document.Parsed): T[] {
    const [fault] = document.errors;
    if (fault) throw broken(fault.pos[0], fault.message);
    checkValues(document);
    try {
      const value = asJson(document.toJS({ maxAliasCount: 10_000 }));
      return value === null ? [] : convert(value);
    } catch (error) {
      throw broken((document.contents ?? document).range[0], messageOf(error));
    }
  }

  return parseAllDocuments(text, {
    version: '1.1',
    customTags: kubernetesTags,
    // A key such as `y` or `on` must stay a string.
    stringKeys: true,
    uniqueKeys: false,
    // A pretty error quotes the line, which may be part of a Secret.
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  }).flatMap(read);
}

export function parseManifest(text: string, source: string): KubernetesObject[] {
  return parseDocuments(text, source, { convert: objectsIn, mustBe: MUST_BE_YAML });
}

/** Each document of a file of Helm values. */
export function parseValues(text: string, source: string): RawConfig[] {
  function convert(value: unknown): RawConfig[] {
    if (isRawMap(value)) return [value];
    throw new Error('The document is not a map of keys and values');
  }
  return parseDocuments(text, source, {
    convert,
    mustBe: 'It must be YAML that `helm -f` accepts.',
  });
}
