/** The files of one spec: the spec itself, its bases and its patch files. */
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { messageOf } from '../../support/errors';
import { formatBytes } from '../../support/format';
import { decodeText, SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { MAX_INCLUDED_BYTES, MAX_INCLUDED_FILES, MAX_SPEC_BYTES } from '../limits';
import { Refusal } from '../schema/builders';
import { normalise, YamlFile } from '../yaml/document';
import type { Offsets } from '../yaml/tree';

/** A spec's location, and access to the files that it names. This layer does no I/O itself. */
export interface SpecOrigin {
  path: string;
  /** Throws an error whose message is the reason, such as "it is a folder". */
  read(path: string): string | Uint8Array;
  /** Resolves all symlinks. For a path that does not exist, returns the absolute path. */
  realPath(path: string): string;
}

export interface OpenedFile {
  file: YamlFile;
  realPath: string;
}

const TOO_MANY = `A spec can have at most ${MAX_INCLUDED_FILES} bases and patch files.`;
const TOO_LARGE = `The bases and patch files together are larger than ${formatBytes(MAX_INCLUDED_BYTES)}, which is the limit.`;

export function toText(source: string | Uint8Array): string | Refusal {
  if (Buffer.byteLength(source) > MAX_SPEC_BYTES) {
    const limit = formatBytes(MAX_SPEC_BYTES);
    return new Refusal(`The file is larger than ${limit}, which is the limit for a spec.`);
  }
  const text = typeof source === 'string' ? source : decodeText(source);
  if (!text.includes('\0')) return normalise(text);
  return new Refusal(`This is not a text file: it ${whyGarbled(text)}. ${SAVE_AS_UTF8}`);
}

function isRooted(written: string): boolean {
  return isAbsolute(written) || /^~?[\\/]/.test(written);
}

export class Sources {
  readonly main: YamlFile;
  private readonly files: YamlFile[];
  private readonly opened = new Map<string, OpenedFile | Refusal>();
  private readonly firstNamed = new Map<string, Offsets>();
  private size = 0;

  constructor(
    text: string,
    readonly origin: SpecOrigin | undefined,
  ) {
    this.main = new YamlFile(text, { path: origin?.path });
    this.files = [this.main];
  }

  /** Includes files that could not be read, since they may be created later. */
  get namedPaths(): string[] {
    return [...this.opened.keys()];
  }

  /** The first place that names this file. */
  namedAt(path: string): Offsets | undefined {
    return this.firstNamed.get(path);
  }

  fileAt([start]: Offsets): YamlFile {
    return this.files.findLast((file) => file.start <= start) ?? this.main;
  }

  /** Resolves a path relative to the file in which it is written. */
  resolve(written: string, at: Offsets): string {
    const folder = dirname(this.fileAt(at).path ?? '.');
    const path = written.replaceAll('\\', '/').replace(/^~(?=\/)/, homedir);
    // Keep a relative path relative, since messages show it.
    return isAbsolute(path) ? resolve(path) : join(folder, path);
  }

  /**
   * Rewrites a path relative to the spec's folder. A path from a file in that folder is unchanged.
   */
  fromSpecFolder(written: string, at: Offsets): string {
    const [here, there] = [this.main, this.fileAt(at)].map(({ path = '.' }) => {
      return resolve(dirname(path));
    });
    if (!here || here === there || isRooted(written)) return written;
    const path = relative(here, this.resolve(written, at)).replaceAll('\\', '/');
    return /^([-~]|$)/.test(path) ? `./${path}` : path;
  }

  /** Every use of a file adds to the size limit, since its content is processed again each time. */
  open(written: string, at: Offsets, mostDocuments = 1): OpenedFile | Refusal {
    if (!this.origin)
      return new Refusal('Save the spec first, because paths are relative to its folder.');
    if (this.size > MAX_INCLUDED_BYTES) return new Refusal(TOO_LARGE);
    const path = this.resolve(written, at);
    const known = this.opened.get(path);
    if (!known && this.opened.size >= MAX_INCLUDED_FILES) return new Refusal(TOO_MANY);
    const opened = known ?? this.read(this.origin, path, mostDocuments);
    this.opened.set(path, opened);
    if (!known) this.firstNamed.set(path, at);
    if (opened instanceof Refusal) return opened;

    const weight = opened.file.roots.reduce((sum, root) => sum + root.weight, 0);
    this.size += Math.max(weight, opened.file.text.length);
    return this.size > MAX_INCLUDED_BYTES ? new Refusal(TOO_LARGE) : opened;
  }

  private read(origin: SpecOrigin, path: string, mostDocuments: number): OpenedFile | Refusal {
    let text: string | Refusal;
    try {
      text = toText(origin.read(path));
    } catch (cause) {
      return new Refusal(`Cannot read ${path}: ${messageOf(cause)}. Check the path.`);
    }
    if (text instanceof Refusal) return text;
    const last = this.files.at(-1) ?? this.main;
    const start = last.start + last.text.length + 1;
    const file = new YamlFile(text, { path, start, mostDocuments });
    this.files.push(file);
    return { file, realPath: origin.realPath(path) };
  }
}
