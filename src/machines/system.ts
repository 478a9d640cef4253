import type { Dialer } from '../net/dialer';
import type { ProxmoxClient } from '../proxmox/client';
import type { ClusterSpec, ImageFile, Machine, SpecPath } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';
import type { Activity } from '../support/activity';
import type { Toolbox } from '../tools/toolbox';
import type { Needs } from './needs';
import type { Preparation } from './preparation';
import type { MachineRecord } from './record';
import type { GuestFile, Shell } from './shell';

export type AddressedMachine = Machine & { address: string };

/** Reads a small file from the internet on the user's computer. With a body, it is a POST. */
export type Download = (url: string, body?: string) => Promise<string>;

/** By cluster, reads the secrets that its spec provides instead of those in `SLIPWAY_HOME`. */
export type SpecSecrets = Map<string, (activity: Activity) => Promise<string>>;

/** The user's computer, for an OS that is managed with its own upstream CLI. */
export interface Workstation {
  toolbox: Toolbox;
  /** Reaches the machines. */
  dialer: Dialer;
  /** `SLIPWAY_HOME`. */
  home: string;
  env: Readonly<Record<string, string | undefined>>;
  specSecrets?: SpecSecrets;
}

/** Access to an existing machine. Nothing connects until it is used. */
export interface GuestHandle {
  record: MachineRecord;
  shell: Shell;
  workstation: Workstation;
}

export interface ImageRequest {
  client: ProxmoxClient;
  place: { host: string; storage: string };
  download: Download;
  workstation: Workstation;
  /** A shell on `place.host`. Nothing connects until it is used. */
  hostShell: Shell;
  activity: Activity;
  /** An older build is stored, so this download is not worth a long wait. */
  isRefresh?: boolean;
}

export interface BuildLookup extends Pick<ImageRequest, 'client' | 'download'> {
  host: string;
  /** The volume IDs of the builds that are stored. */
  stored: string[];
  signal: AbortSignal;
}

/** A file that Proxmox downloads once for each storage, and from which machines are created. */
export interface Image {
  id: string;
  title: string;
  /** The download source that the spec sets. Absent if the image comes from upstream. */
  source?: string;
  content: 'import' | 'vztmpl';
  isIn(volid: string): boolean;
  /** For an image that its publisher rebuilds: the file name of the newest build. */
  newestBuild?(lookup: BuildLookup): Promise<string | undefined>;
  /** Whether Slipway downloaded that file, and no longer needs it once this image is stored. */
  supersedes?(volid: string, versionsInUse: string[] | undefined): boolean;
  /** Names the files that `fetch` downloads. */
  addNeeds(needs: Needs): Promise<void> | void;
  /** Returns the volume's ID. */
  fetch(request: ImageRequest): Promise<string>;
}

export interface BootMedia {
  label: string;
  files: Record<string, string>;
  ssh?: { user: string; hostKey: string };
  secretsId?: string;
}

/** The credentials that are read only during an apply. */
export interface Logins {
  /** Slipway's own public key. */
  publicKey: string;
  password?: string;
}

/** The placeholder in a preview for a value that is read or generated only during an apply. */
export const MASKED = '<secret>';

/** A file as a machine would get it, with its secrets masked. */
export type PreviewFile = Pick<GuestFile, 'path' | 'content'>;

export interface BootInputs extends Logins {
  workstation: Workstation;
  download: Download;
  activity: Activity;
  readSecret: (secret: NamedSecret) => Promise<string>;
  /** Returns the spec with the secrets in `mirrors` and the distribution's section resolved. */
  reveal: () => Promise<ClusterSpec>;
  /** Does a piece of work once for all the machines of a run. */
  once: <T>(key: string, work: () => Promise<T>) => Promise<T>;
}

/** What a machine installs at its first boot, in addition to the spec's `packages`. */
export type Software = Pick<Preparation, 'repositories' | 'packages' | 'programs'>;

export interface VmSystem {
  type: 'vm';
  image: Image | ImageFile | { template: string | number };
  /** Absent for a system that has no packages. */
  software?: Software;
  /** Its boot media hold the cluster's secrets, and so are not kept after a failure. */
  holdsSecrets?: boolean;
  /** The machine joins its cluster as soon as it boots, without a step by Slipway. */
  joinsAtBoot?: boolean;
  /** The boot file is this fw_cfg item, not an ISO. `path` is the spec key that selects it. */
  firmware?: { name: string; path: SpecPath };
  /** VM settings that this OS needs instead of the defaults. */
  hardware?: Record<string, string | number>;
  makeBootMedia(bootInputs: BootInputs): Promise<BootMedia>;
  awaitFirstBoot(guest: GuestHandle, activity: Activity): Promise<void>;
  preview(): PreviewFile[];
  /** Makes the machine able to boot without its boot media. */
  releaseBootMedia(shell: Shell): Promise<void>;
}

export interface ContainerSystem {
  type: 'lxc';
  image: Image | ImageFile;
  software: Software;
  /** The container runs containers of its own, so it is not isolated from its host. */
  isPrivileged: boolean;
  awaitFirstBoot(guest: GuestHandle, activity: Activity): Promise<void>;
  preview(): PreviewFile[];
}

/** The operating system of one machine, from its image to the end of its first boot. */
export type GuestSystem = VmSystem | ContainerSystem;
