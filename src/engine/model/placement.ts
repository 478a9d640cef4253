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
  /** Where the clone is made. It is moved afterwards if that is not where it belongs. */
  firstStorage: Storage;
  isMoved: boolean;
}

export interface UnplacedMachine {
  machine: Machine;
  system: GuestSystem;
}

export interface Location {
  host: Host;
  diskStorage: Storage;
  fileStorage: Storage;
  /** The content types that the file storage must allow. */
  fileContent: string[];
  /** Absent for a clone. `volid` is absent while the image has yet to be downloaded there. */
  source?: { image: Image; volid?: string };
  clone?: CloneRoute;
  /** The host lacks what a privileged container needs. */
  preparesHost: boolean;
}

export type Placement = UnplacedMachine & Location & { vmid: number };

export function missingContent({ fileStorage, fileContent }: Placement): string[] {
  return fileContent.filter((content) => !fileStorage.content.includes(content));
}
