import * as vscode from 'vscode';
import type { Connection } from '../connections/connections';
import type { ClusterNode } from '../inventory/nodes';
import type { Services } from '../services';
import { isSpecFile } from '../specs/specFinder';

export interface SpecPlace {
  uri: vscode.Uri;
  /** Set when the user has already chosen the spec's connection. */
  connection?: Connection;
  /** The cluster row that this spec was looked up for. */
  row?: Omit<ClusterNode, 'kind'>;
}

/** The target of a palette command: the spec of the active cluster panel or editor. */
export function activeSpec({ panels }: Services): SpecPlace | undefined {
  const target = [...panels.values()].find(({ isActive }) => isActive)?.job.proposal.target;
  if (target) return { uri: target.file.uri, connection: target.connection };
  const uri = vscode.window.activeTextEditor?.document.uri;
  return uri && isSpecFile(uri) ? { uri } : undefined;
}
