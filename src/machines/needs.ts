/** How the parts of a cluster name what they would fetch, for a site that has to mirror it. */
import type { Architecture, Checksum } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Toolbox } from '../tools/toolbox';
import type { Download } from './system';

/** Their files share indexes, so a folder gets a new index only with the new files of both. */
export const ARCHITECTURES: Architecture[] = ['amd64', 'arm64'];

export interface NeededFile {
  url: string;
  purpose: string;
  /** Its maker's checksum, or the URL of a list in the format of `sha256sum` that has it. */
  checksum?: Checksum | string;
  /** Must be done before its maker serves it. */
  prepare?(): Promise<void>;
}

export interface Needs {
  readonly toolbox: Toolbox;
  readonly activity: Activity;
  /** Whatever is read with it counts as needed. */
  readonly lookUp: Download;
  /** For what only this list needs. */
  readonly download: Download;
  /** Reads a file that is needed, such as an index. */
  read(file: NeededFile): Promise<Buffer>;
  addFile(file: NeededFile): void;
  /** Whether the folder that is being filled has this file, perhaps for another spec. */
  holds(url: string): boolean;
  /** Without `archive`, it comes from the system's own. */
  addPackage(name: string, archive?: string): void;
  addImage(name: string, purpose: string): void;
  /** Says what the list lacks, and how the user can find it out. */
  addUnknown(kind: NeedKind, message: string): void;
  /** If the work fails, `what` is reported as unknown. Work on images may be left out. */
  determine(kind: NeedKind, what: string, work: () => Promise<void>): Promise<void>;
}

export type NeedKind = 'files' | 'packages' | 'images';
