/** Where a new machine and its files go. */
import type { GuestSystem, Image } from '../../machines/system';
import type { Guest, Storage, Host } from '../../proxmox/cluster';
import type { GuestConfig } from '../../machines/owned';
import type { Machine } from '../../spec/model';

export interface Template {
  guest: Guest;
  config: GuestConfig;
}

export interface CloneRoute {
  template: Template;
  isLinked: boolean;
  /** Where the clone is created. It is moved afterwards if it belongs elsewhere. */
  firstStorage: Storage;
  isMoved: boolean;
}

export interface UnplacedMachine {
  machine: Machine;
  system: GuestSystem;
}

export interface ImageSource {
  image: Image;
  /** Absent until the image is downloaded to the file storage. */
  volid?: string;
  newestBuild?: string;
  /** The newest build will be downloaded, and `volid` is only the fallback. */
  isRefreshed?: boolean;
  /** The files on that storage to delete once the image is in place. */
  unused?: string[];
}

export interface Location {
  host: Host;
  diskStorage: Storage;
  fileStorage: Storage;
  /** The content types that the file storage must allow. */
  fileContent: string[];
  /** Absent for a clone, and with `imageFile`. */
  source?: ImageSource;
  /** The volume that `image.file` names, which belongs to the user. */
  imageFile?: string;
  clone?: CloneRoute;
  /** The host lacks what a privileged container needs. */
  preparesHost: boolean;
}

export type Placement = UnplacedMachine & Location & { vmid: number };

export function missingContent({ fileStorage, fileContent }: Placement): string[] {
  return fileContent.filter((content) => !fileStorage.content.includes(content));
}
