import type * as vscode from 'vscode';
import type { Session } from '../../machines/access/session';
import type { ClusterSpec } from '../../spec/model';
import type { ParsedSpec } from '../../spec/parse';
import type { Connection } from '../connections/connections';

export interface SpecFile extends ParsedSpec {
  uri: vscode.Uri;
  /** The path relative to the workspace. */
  path: string;
  /** Whether it, or a file that it uses, was read with edits that are not saved. */
  isUnsaved: boolean;
  spec: ClusterSpec;
}

/** A spec, and the Proxmox that it is meant for. */
export interface Target {
  file: SpecFile;
  connection: Connection;
  session: Session;
  /** Such as "homelab on pve.example.com". */
  label: string;
}
