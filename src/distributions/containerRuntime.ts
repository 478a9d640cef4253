import type { Shell } from '../machines/shell';
import { registryLogins } from '../spec/mirrors';
import type { ClusterSpec, Mirrors } from '../spec/model';
import type { Activity } from '../support/activity';
import type { ClusterNode } from './distribution';

/** How a node that is a Debian machine pulls images. Its other settings are a Debian machine's. */
export interface ContainerRuntime {
  /** Whether it reads the mirrors of `mirrors.registries` at each pull, and not only when it starts. */
  rereadsRegistries: boolean;
  /** Whether it runs from the first boot on, and not only once the node joins. */
  runsBeforeJoin: boolean;
  /** The URL of each registry's mirror, from the files that Slipway wrote. */
  readRegistries(shell: Shell): Promise<Record<string, string>>;
  /** Unless it `rereadsRegistries`, the spec must be revealed. */
  writeRegistries(spec: ClusterSpec, node: ClusterNode): Promise<void>;
  /** They count from its next start. The spec must be revealed. */
  writeLogins(spec: ClusterSpec, node: ClusterNode): Promise<void>;
  /** Restarts it with the spec's proxy. Its containers keep running. */
  restart(spec: ClusterSpec, node: ClusterNode, activity: Activity): Promise<void>;
}

export interface RevealedLogin {
  host: string;
  username: string;
  password: string;
}

export function revealedLogins(mirrors: Mirrors): RevealedLogin[] {
  return registryLogins(mirrors).map(({ host, username, password }) => {
    if (typeof password !== 'string') throw new Error(`The password for ${host} was not read.`);
    return { host, username, password };
  });
}
