/** The files and objects that a distribution's settings end up in. */
import { parseAllDocuments } from 'yaml';
import type { KubernetesApi } from '../kubernetes/api';
import type { RawConfig } from '../spec/model';
import { isRawMap } from '../spec/settings';
import type { Activity } from '../support/activity';
import type { Cluster, ClusterNode } from './distribution';

export interface NodeConfig {
  /** As a plan names it, such as a path. Records keep its digest under this name. */
  name: string;
  /** A map, or the text of one that is not compared by key. It may hold secrets. */
  content: RawConfig | string;
  /** What a plan puts before its keys. */
  key?: string;
  /** It belongs to the cluster, and each control plane writes it in turn. */
  isShared?: boolean;
  /** An upgrade writes it anew too. */
  followsUpgrades?: boolean;
  /** The keys that change without the whole config being written anew. */
  volatileKeys?: string[];
  /** For a config that is the raw settings as they are, and these keys. */
  ownKeys?: string[];
}

export interface ConfigSource {
  node: ClusterNode;
  api: () => Promise<KubernetesApi>;
  activity: Activity;
}

/** Neither changes anything. */
export interface NodeConfigs {
  read(source: ConfigSource): Promise<NodeConfig[]>;
  /** By name, what would take the place of `has`. The cluster's secrets are masks here. */
  wanted(
    cluster: Cluster,
    has: NodeConfig[],
    source: ConfigSource,
  ): Promise<Record<string, RawConfig | undefined>>;
}

/** None for a text that is not YAML. The parser's message is dropped, since it could quote a secret. */
export function documentsIn(text: string): RawConfig[] {
  const documents = parseAllDocuments(text, { logLevel: 'silent' });
  if (documents.some(({ errors }) => errors.length > 0)) return [];
  return documents.map((document) => document.toJS() as unknown).filter(isRawMap);
}
