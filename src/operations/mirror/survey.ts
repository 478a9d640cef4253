/** Collects what a spec needs. Each index is read once, so the mirror stores the same copy. */
import { buffer } from 'node:stream/consumers';
import { homeFrom, type Environment } from '../../machines/access/settings';
import type { NeededFile, NeedKind, Needs } from '../../machines/needs';
import type { Download } from '../../machines/system';
import { download, downloadText } from '../../net/download';
import type { Checksum } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { describeInLine, isCancellation, SlipwayError } from '../../support/errors';
import { MIB } from '../../support/format';
import { decodeText } from '../../support/text';
import { maskUrls } from '../../support/urls';
import { Toolbox } from '../../tools/toolbox';
import { findChecksum, verified } from './checksums';
import { holdsFile } from './folder';

const MOST_READ_BYTES = 100 * MIB;

export interface Unknown {
  kind: NeedKind;
  message: string;
}

export class Survey implements Needs {
  readonly files = new Map<string, NeededFile>();
  /** Maps each package name to its archive. */
  readonly packages = new Map<string, string | undefined>();
  /** Maps each image name to its purpose. */
  readonly images = new Map<string, string>();
  readonly unknown = new Map<string, Unknown>();
  readonly toolbox: Toolbox;
  /** `SLIPWAY_MIRROR`. Never the spec's mirror, because that is the mirror being filled. */
  readonly upstream: string | undefined;
  private readonly contents = new Map<string, Promise<Buffer>>();

  constructor(
    env: Environment,
    readonly activity: Activity,
    /** The mirror folder being filled. It does not store container images. */
    private readonly folder?: string,
  ) {
    this.upstream = env.SLIPWAY_MIRROR?.trim() || undefined;
    this.toolbox = new Toolbox({ home: homeFrom(env), env, mirror: this.upstream });
  }

  readonly download: Download = (url, body) =>
    downloadText(url, { mirror: this.upstream, signal: this.activity.signal, body });

  readonly lookUp: Download = async (url) =>
    decodeText(await this.read({ url, purpose: 'lookup' }));

  async read(file: NeededFile): Promise<Buffer> {
    const { url } = file;
    this.addFile(file);
    const checksum = await this.checksumOf(file);
    const reading = this.contents.get(url) ?? this.readOnce(url);
    this.contents.set(url, reading);
    return verified(url, await reading, checksum);
  }

  /** Undefined for a file that has not been read. */
  contentOf(url: string): Promise<Buffer> | undefined {
    return this.contents.get(url);
  }

  async checksumOf({ url, checksum }: NeededFile): Promise<Checksum | undefined> {
    if (typeof checksum !== 'string') return checksum;
    const list = await this.read({ url: checksum, purpose: 'checksums' });
    return findChecksum(decodeText(list), checksum, url);
  }

  addFile(file: NeededFile): void {
    // A plan may look up a file whose checksum is known only later.
    if (!this.files.has(file.url) || file.checksum) this.files.set(file.url, file);
    if (typeof file.checksum === 'string')
      this.addFile({ url: file.checksum, purpose: 'checksums' });
  }

  holds(url: string): boolean {
    return this.folder !== undefined && holdsFile(this.folder, url);
  }

  addPackage(name: string, archive?: string): void {
    this.packages.set(name, archive ?? this.packages.get(name));
  }

  addImage(name: string, purpose: string): void {
    if (!this.images.has(name)) this.images.set(name, purpose);
  }

  addUnknown(kind: NeedKind, message: string): void {
    this.unknown.set(message, { kind, message: maskUrls(message) });
  }

  async determine(kind: NeedKind, what: string, work: () => Promise<void>): Promise<void> {
    if (kind === 'images' && this.folder !== undefined) return;
    try {
      await work();
    } catch (error) {
      if (isCancellation(error) || !(error instanceof SlipwayError)) throw error;
      this.addUnknown(kind, `Could not determine ${what}. ${describeInLine(error)}`);
    }
  }

  private readOnce(url: string): Promise<Buffer> {
    const { signal, status } = this.activity;
    status(`Reading ${maskUrls(url)}`);
    const source = { url, mirror: this.upstream, maxBytes: MOST_READ_BYTES, signal };
    return download(source, (chunks) => buffer(chunks));
  }
}
