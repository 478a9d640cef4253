import type { KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import type { ClusterAccess } from '../kubernetes/kubeconfig/access';
import type { KubernetesObject } from '../kubernetes/objects';
import type { Dialer } from '../net/dialer';
import type { ProxmoxClient } from '../proxmox/client';
import type { SpecPath } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';
import type { Activity } from '../support/activity';
import { digestOf } from '../support/config';
import type { Detail } from '../support/differences';
import type { Toolbox, ToolNeed } from '../tools/toolbox';
import type { RegistryAccess } from './helm/registry';
import type { Release } from './helm/release';
import type { WantedRelease } from './helmAddon';
import type { SecretSource } from './secretTexts';

export interface ProxmoxAccess {
  client: ProxmoxClient;
  /** The connection pins a fingerprint, so the certificate may not cover the connection's name. */
  isPinned: boolean;
}

/** The cluster to install into. */
export interface AddonTarget {
  api: KubernetesApi;
  access: ClusterAccess;
  toolbox: Toolbox;
  /** Reaches `access.server`, for Slipway and for the programs that it runs. */
  dialer: Dialer;
  /** `csiToken` is the token that the spec provides for the CSI plugin. */
  proxmox: ProxmoxAccess & { csiToken?: string };
  /** The values of the secrets that the add-on lists. */
  secrets?: SecretSource;
  /** The `mirrors.registries` entry for the chart's registry. */
  registry?: RegistryAccess;
}

/** Something that is installed into a running cluster. */
export interface Addon {
  /** Short and stable, since it is a key in a control plane's record. */
  name: string;
  summary: string;
  /** Changes when the add-on must be installed again. */
  digest: string;
  /** The cluster lacks the add-on, or will lack it, regardless of the recorded digest. */
  isMissing?: boolean;
  /** Before the other nodes join, or once all are up. */
  phase: 'network' | 'workload';
  tools: ToolNeed[];
  /** Where the spec asks for it. */
  path?: SpecPath;
  /** Its position in the spec's order. Add-ons without a rank come first in their phase. */
  rank?: number;
  /** The spec's `once` setting. */
  once?: boolean;
  /** `digest` covers only the references to these secrets, not their values. */
  secrets?: NamedSecret[];
  /** Its files were not read, so `digest` cannot be compared. */
  isUnread?: boolean;
  /** Why its files cannot be used. With `once`, this matters only until it is handed over. */
  fault?: string;
  /** What it downloads and runs, with its secrets masked. */
  contents?: { chart?: Release; objects?: KubernetesObject[]; url?: string };
  /** Its release and its objects go into its inventory. */
  release?: WantedRelease;
  objects?: (secrets: SecretSource) => Promise<KubernetesObject[]>;
  /** Returns `summary` for another version of the chart. */
  describe?: (version: string | undefined) => string;
  /** What would change, for an add-on without a release. */
  compare?: (api: KubernetesApi, signal: AbortSignal | undefined) => Promise<Detail[]>;
  /** The plan fills in these four fields. */
  mayBeInBackup?: boolean;
  hasChangedSecrets?: boolean;
  isHandedOver?: boolean;
  details?: Detail[];
  install(target: AddonTarget, activity: Activity): Promise<void>;
}

export function byRank(a: Addon, b: Addon): number {
  return a.phase.localeCompare(b.phase) || (a.rank ?? 0) - (b.rank ?? 0);
}

/** An add-on of Slipway's own objects, which the cluster needs before the other nodes join. */
export function manifestAddon(name: string, summary: string, objects: KubernetesObject[]): Addon {
  return {
    name,
    summary,
    digest: digestOf(objects),
    phase: 'network',
    tools: [],
    contents: { objects },
    install: ({ api }, activity) => applyObjects(api, objects, activity),
  };
}
