import type { Preparation } from '../machines/preparation';
import type { Shell } from '../machines/shell';
import type { PreviewFile } from '../machines/system';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import type { NetworkNeeds } from './networkNeeds';

export interface Peer {
  name: string;
  address: string;
}

/** The machines that a load balancer or a database serves. A change here reconfigures it. */
export interface Backends {
  self: Peer;
  /** The other machines of its pool. */
  siblings: Peer[];
  controlPlanes: Peer[];
  api: { address?: string; port: number; healthPath?: string; routerId?: number };
  /** If set, the load balancer serves these needs instead of only the API port. */
  needs?: NetworkNeeds;
}

/** Something that a cluster needs on machines that are not nodes. */
export interface Service {
  /** Completes the words "Set up". */
  title: string;
  preparation(spec: ClusterSpec, servesNames?: boolean): Preparation;
  /** The files that `configure` would write. */
  preview(backends: Backends): PreviewFile[];
  /** Safe to run again on a service that is in use. `password` comes from the spec. */
  configure(shell: Shell, backends: Backends, activity: Activity, password?: string): Promise<void>;
}
