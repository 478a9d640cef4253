/** How each part of a cluster lists its downloads, for a site that has to mirror them. */
import type { Architecture, Checksum } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Toolbox } from '../tools/toolbox';
import type { Download } from './system';

/** Architectures share indexes, so a mirror that gets a new index needs the new files of both. */
export const ARCHITECTURES: Architecture[] = ['amd64', 'arm64'];

export interface NeededFile {
  url: string;
  purpose: string;
  /** The upstream checksum, or the URL of a list in `sha256sum` format that contains it. */
  checksum?: Checksum | string;
  /** Must run before upstream serves the file. */
  prepare?(): Promise<void>;
}

export interface Needs {
  readonly toolbox: Toolbox;
  readonly activity: Activity;
  /** Downloads a file, and also adds it to the list of needed files. */
  readonly lookUp: Download;
  /** Downloads a file that is needed only to build the list, and does not add it. */
  readonly download: Download;
  /** Reads a file that is needed, such as an index. */
  read(file: NeededFile): Promise<Buffer>;
  addFile(file: NeededFile): void;
  /** Whether the mirror folder already has this file, perhaps for another spec. */
  holds(url: string): boolean;
  /** Without `archive`, the package comes from the OS's own archive. */
  addPackage(name: string, archive?: string): void;
  addImage(name: string, purpose: string): void;
  /** Reports what is missing from the list, and how the user can find it. */
  addUnknown(kind: NeedKind, message: string): void;
  /** If the work fails, `what` is reported as unknown. Work of the kind `images` may be skipped. */
  determine(kind: NeedKind, what: string, work: () => Promise<void>): Promise<void>;
}

export type NeedKind = 'files' | 'packages' | 'images';
