/** The files and objects that a distribution's settings end up in. */
import { parseAllDocuments } from 'yaml';
import type { KubernetesApi } from '../kubernetes/api';
import type { RawConfig } from '../spec/model';
import { isRawMap } from '../spec/settings';
import type { Activity } from '../support/activity';
import type { Cluster, ClusterNode } from './distribution';

export interface NodeConfig {
  /** The name that a plan shows, such as a path. Records store the digest under this name. */
  name: string;
  /** A map, or plain text for a config that is not compared by key. It may hold secrets. */
  content: RawConfig | string;
  /** The prefix that a plan puts before the config's keys. */
  key?: string;
  /** It belongs to the cluster, and each control plane writes it in turn. */
  isShared?: boolean;
  /** An upgrade also rewrites it. */
  followsUpgrades?: boolean;
  /** The keys that can change without the whole config being rewritten. */
  volatileKeys?: string[];
  /** Set if the config consists of the unchanged raw settings plus these keys. */
  ownKeys?: string[];
}

export interface ConfigSource {
  node: ClusterNode;
  api: () => Promise<KubernetesApi>;
  activity: Activity;
}

/** Both methods are read-only. */
export interface NodeConfigs {
  read(source: ConfigSource): Promise<NodeConfig[]>;
  /** The configs that would replace `has`, by name. The cluster's secrets are masked. */
  wanted(
    cluster: Cluster,
    has: NodeConfig[],
    source: ConfigSource,
  ): Promise<Record<string, RawConfig | undefined>>;
}

/** Empty for invalid YAML. The parser's message is dropped, since it could quote a secret. */
export function documentsIn(text: string): RawConfig[] {
  const documents = parseAllDocuments(text, { logLevel: 'silent' });
  if (documents.some(({ errors }) => errors.length > 0)) return [];
  return documents.map((document) => document.toJS() as unknown).filter(isRawMap);
}
