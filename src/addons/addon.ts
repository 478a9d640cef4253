import type { KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import type { ClusterAccess } from '../kubernetes/kubeconfig/access';
import type { KubernetesObject } from '../kubernetes/objects';
import type { Dialer } from '../net/dialer';
import type { ProxmoxClient } from '../proxmox/client';
import type { SpecPath } from '../spec/model';
import type { Activity } from '../support/activity';
import { digestOf } from '../support/config';
import type { Toolbox, ToolNeed } from '../tools/toolbox';

export interface ProxmoxAccess {
  client: ProxmoxClient;
  /** The connection trusts a fingerprint, so its name says nothing about the certificate. */
  isPinned: boolean;
}

/** The cluster to install into. */
export interface AddonTarget {
  api: KubernetesApi;
  access: ClusterAccess;
  toolbox: Toolbox;
  /** Reaches `access.server`, for Slipway and for the programs that it runs. */
  dialer: Dialer;
  /** `csiToken` is the one that the spec gives for the CSI plugin. */
  proxmox: ProxmoxAccess & { csiToken?: string };
}

/** Something that is installed into a running cluster. */
export interface Addon {
  /** Short and stable, since it is a key in a control plane's record. */
  name: string;
  summary: string;
  /** Changes when the add-on must be installed again. */
  digest: string;
  /** The cluster lacks it, or will, whatever digest was recorded. */
  isMissing?: boolean;
  /** Before the other nodes join, or once all are up. */
  phase: 'network' | 'workload';
  tools: ToolNeed[];
  /** Where the spec asks for it. */
  path?: SpecPath;
  install(target: AddonTarget, activity: Activity): Promise<void>;
}

/** Objects of Slipway's own, which the cluster needs before the other nodes join. */
export function manifestAddon(name: string, summary: string, objects: KubernetesObject[]): Addon {
  return {
    name,
    summary,
    digest: digestOf(objects),
    phase: 'network',
    tools: [],
    install: ({ api }, activity) => applyObjects(api, objects, activity),
  };
}
