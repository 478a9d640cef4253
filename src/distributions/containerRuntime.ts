import type { Shell } from '../machines/shell';
import { registryLogins } from '../spec/mirrors';
import type { ClusterSpec, Mirrors } from '../spec/model';
import type { Activity } from '../support/activity';
import type { ClusterNode } from './distribution';

/** How a Debian node pulls images. Its other settings are those of any Debian machine. */
export interface ContainerRuntime {
  /** Whether it rereads the `mirrors.registries` mirrors at each pull, not only at startup. */
  rereadsRegistries: boolean;
  /** Whether it runs from the first boot, before the node joins. */
  runsBeforeJoin: boolean;
  /** The URL of each registry's mirror, from the files that Slipway wrote. */
  readRegistries(shell: Shell): Promise<Record<string, string>>;
  /** Needs a spec with revealed secrets, unless `rereadsRegistries` is set. */
  writeRegistries(spec: ClusterSpec, node: ClusterNode): Promise<void>;
  /** The credentials take effect at the next start. Needs a spec with revealed secrets. */
  writeLogins(spec: ClusterSpec, node: ClusterNode): Promise<void>;
  /** Restarts the runtime with the spec's proxy settings. Its containers keep running. */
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
