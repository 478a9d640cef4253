/** Which of the workspace's specs describe a cluster. */
import type * as vscode from 'vscode';
import type { ClusterSpec, LocatedProblem } from '../../spec/model';
import { isSameName, type Connection } from '../connections/connections';

export interface SavedSpec {
  uri: vscode.Uri;
  /** Absent while it has an error. */
  spec: ClusterSpec | undefined;
  firstError?: LocatedProblem;
  /** The cluster and connection that the spec names. They may be known even if it has an error. */
  name?: string;
  connection?: string;
  /** The paths of its bases and patch files. */
  files: string[];
}

/** If several specs match, only the user can decide which is meant. */
export function specsOf(all: SavedSpec[], connection: Connection, cluster: string): SavedSpec[] {
  const named = all.filter((saved) => {
    const isHere = saved.connection === undefined || isSameName(saved.connection, connection.name);
    return saved.name === cluster && isHere;
  });
  // A spec that keeps the name of its base describes the cluster in more detail.
  return named.filter(({ uri }) => !named.some(({ files }) => files.includes(uri.fsPath)));
}
