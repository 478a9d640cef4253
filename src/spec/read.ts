import * as z from 'zod';
import { adviseOnKey, mustBeMap, refusalOfText } from './advice';
import type { Sources } from './files/sources';
import { MAX_ITEMS } from './limits';
import type { Problem, SpecPath } from './model';
import { error, formatPath } from './problems';
import { formsOf, notesOf, Refusal, unwrap } from './schema/builders';
import type { SharedKeys } from './schema/cluster';
import { secret } from './schema/values';
import { SECRET_KEY, toSecret } from './secrets';
import { toRaw, type Dialect } from './yaml/raw';
import { isEmpty, type MapEntry, type Offsets, type TreeNode } from './yaml/tree';

type Schema = z.core.$ZodType;

/** The valid combinations of keys in a secret reference, each sorted. */
const SECRET_FORMS = ['env', 'file', 'sops', 'key,sops'];

/** The readable part of a schema's value. An invalid key is omitted, an invalid item undefined. */
export type Read<S> =
  S extends z.ZodOptional<infer Inner>
    ? Read<Inner>
    : S extends z.ZodObject<infer Shape, z.core.$strict>
      ? { [Key in keyof Shape]?: Read<Shape[Key]> }
      : S extends z.ZodArray<infer Item>
        ? (Read<Item> | undefined)[]
        : S extends z.ZodRecord<z.core.$ZodRecordKey, infer Item>
          ? Map<string, Read<Item>>
          : S extends z.ZodUnion<readonly [infer Single extends Schema, infer Full extends Schema]>
            ? Read<Single> | Read<Full>
            : z.output<S>;

export type ClusterFile = Read<SharedKeys>;

export interface Finding {
  problem: Problem;
  /** Set when the problem is in the key rather than its value. */
  at?: Offsets;
  /** The problem is that something is missing. */
  isAbsence?: boolean;
}

/**
 * Walks the YAML tree and the schema together. zod reads only scalars: for a map or a list it
 * returns all or nothing, and the later checks need every part that is readable.
 */
export class Reader {
  readonly findings: Finding[] = [];
  /** The paths whose intended value could not be read. */
  readonly failures: SpecPath[] = [];

  constructor(
    private readonly definition: z.ZodObject,
    private readonly sources: Sources,
  ) {}

  readFile(root: TreeNode): ClusterFile | undefined {
    if (root.kind === 'map') return this.read(this.definition, root, []) as ClusterFile;
    const state = isEmpty(root) ? 'The file is empty' : 'This is not a cluster spec';
    const keys = '"apiVersion: slipway/v1", then name, distribution, network and controlPlane';
    return this.fail([], `${state}. A spec starts with ${keys}.`, { isAbsence: true });
  }

  /** `beside` lists the keys of the section that contains the value. */
  private read(schema: Schema, node: TreeNode, path: SpecPath, beside: string[] = []): unknown {
    const forms = formsOf(schema);
    if (forms && node.kind !== 'list') {
      return this.read(node.kind === 'map' ? forms.map : forms.single, node, path, beside);
    }
    const { secret: isSecret, dialect, listOf } = notesOf(schema);
    if (listOf && node.kind === 'list') return this.list(listOf, node, path);
    if (isSecret && schema instanceof z.ZodObject) return this.secret(schema, node, path);
    if (schema instanceof z.ZodArray) return this.list(schema.element, node, path);
    if (!dialect && !(schema instanceof z.ZodObject) && !(schema instanceof z.ZodRecord)) {
      const value = this.value(schema, node, path);
      const isPath = typeof value === 'string' && notesOf(schema).isLocalPath?.(value, beside);
      return isPath ? this.sources.fromSpecFolder(value, node.at) : value;
    }

    if (node.kind !== 'map' && !isEmpty(node))
      return this.fail(path, mustBeMap(schema, node, path));

    const entries = node.kind === 'map' ? node.entries : new Map<string, MapEntry>();
    if (entries.size > MAX_ITEMS) return this.tooMany(path);
    if (dialect) return isEmpty(node) ? {} : this.raw(node, dialect, path);
    return schema instanceof z.ZodRecord
      ? this.record(schema, entries, path)
      : this.section(schema as z.ZodObject, entries, path);
  }

  private raw(node: TreeNode, dialect: Dialect, path: SpecPath): unknown {
    return toRaw(node, dialect, (entries, keys) => {
      const at = [...path, ...keys];
      const written = entries.get(SECRET_KEY);
      if (!written || entries.size > 1 || keys.length === 0) {
        const fix = `Write it as the whole value of one key, as in "token: { ${SECRET_KEY}: { env: NAME } }".`;
        return this.fail(at, `${formatPath(at)} has ${SECRET_KEY} in the wrong place. ${fix}`);
      }
      const reference = toSecret(this.secret(secret, written.node, [...at, SECRET_KEY]));
      return reference && { [SECRET_KEY]: reference };
    });
  }

  private section(schema: z.ZodObject, entries: Map<string, MapEntry>, path: SpecPath): object {
    const shape = new Map(Object.entries<Schema>(schema.shape));
    const result: Record<string, unknown> = {};
    const misspelt = new Set<string | undefined>();
    for (const [key, { keyAt, node }] of entries) {
      const field = shape.get(key);
      if (field) {
        result[key] = this.read(unwrap(field), node, [...path, key], [...entries.keys()]);
        continue;
      }
      const { problem, meant } = adviseOnKey(
        this.definition,
        path,
        key,
        [...shape.keys()],
        entries,
      );
      this.findings.push({ problem, at: keyAt });
      if (meant) this.failures.push(meant);
      misspelt.add(meant && formatPath(meant));
    }
    for (const [key, field] of shape) {
      if (field instanceof z.ZodOptional || entries.has(key)) continue;
      const name = formatPath([...path, key]);
      if (misspelt.has(name)) continue;
      const { expected, description } = notesOf(field);
      const advice = expected ? `It must be ${expected}.` : description;
      this.fail([...path, key], `${name} is required. ${advice}`, { isAbsence: true });
    }
    return result;
  }

  private record(schema: z.ZodRecord, entries: Map<string, MapEntry>, parent: SpecPath): object {
    const result = new Map<string, unknown>();
    for (const [key, { keyAt, node }] of entries) {
      const path = [...parent, key];
      const subject = `The key of ${formatPath(path)}`;
      const name = this.parse(schema.keyType, key, path, subject, keyAt);
      const item = this.read(schema.valueType, node, path);
      if (item !== undefined) result.set(typeof name === 'string' ? name : key, item);
    }
    return result;
  }

  private list(item: Schema, node: TreeNode, path: SpecPath): unknown[] | undefined {
    if (isEmpty(node)) return [];
    if (node.kind === 'scalar' && /^[\w.-]+, ?[\w.-]/.test(node.text)) {
      return this.fail(path, `${formatPath(path)} must be a list. Put brackets around it: [a, b].`);
    }
    // A single item may be written without a list.
    const items = node.kind === 'list' ? node.items : [node];
    if (items.length > MAX_ITEMS) return this.tooMany(path);
    return items.map((child, index) => this.read(item, child, [...path, index]));
  }

  private value(schema: Schema, node: TreeNode, path: SpecPath): unknown {
    const name = formatPath(path);
    if (node.kind !== 'scalar') {
      return this.fail(path, `${name} must be ${notesOf(schema).expected}, not a ${node.kind}.`);
    }
    if (!isEmpty(node)) return this.parse(schema, node.text, path, name);
    return this.parse(schema, '', path, `${name} has no value. It`);
  }

  private parse(schema: Schema, text: string, path: SpecPath, name: string, at?: Offsets): unknown {
    const result = z.safeParse(schema, text);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    const refusal: unknown = issue?.code === 'custom' ? issue.params?.refusal : undefined;
    const { reason, suggestion } = refusal instanceof Refusal ? refusal : refusalOfText(text);
    const message = `${name} must be ${notesOf(schema).expected}. ${reason}`.trim();
    return this.fail(path, message, { at, problem: error(path, message, suggestion) });
  }

  private secret(schema: z.ZodObject, node: TreeNode, path: SpecPath): object | undefined {
    // Use a separate reader and discard its messages, which could quote the secret.
    const inner = new Reader(this.definition, this.sources);
    const entries = node.kind === 'map' ? node.entries : new Map<string, MapEntry>();
    const hasOneSource = SECRET_FORMS.includes([...entries.keys()].sort().join());
    const reference = hasOneSource ? inner.section(schema, entries, path) : undefined;
    if (reference && inner.findings.length === 0) return reference;
    const fix = `Keep the secret outside this file, and write ${notesOf(schema).expected}.`;
    return this.fail(path, `${formatPath(path)} must be a reference to a secret. ${fix}`);
  }

  private tooMany(path: SpecPath): undefined {
    const name = formatPath(path) || 'The file';
    return this.fail(path, `${name} has more than the limit of ${MAX_ITEMS} entries.`);
  }

  private fail(path: SpecPath, message: string, details: Partial<Finding> = {}): undefined {
    this.findings.push({ problem: error(path, message), ...details });
    this.failures.push(path);
    return undefined;
  }
}
