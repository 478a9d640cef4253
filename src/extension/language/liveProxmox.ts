/** Connects an open spec to its Proxmox, without ever prompting the user. */
import * as vscode from 'vscode';
import { unlessCancelled } from '../../net/deadline';
import { forgetReads, recentReads } from '../../operations/preview/recentReads';
import type { ProxmoxClient } from '../../proxmox/client';
import { messageOf } from '../../support/errors';
import { printable } from '../../support/lines';
import type { Connection } from '../connections/connections';
import { unambiguousConnection, wantedConnection } from '../editor/specConnection';
import type { Services } from '../services';
import type { ConnectionState } from './text/specStatus';

export function connectionStateOf(
  services: Services,
  uri: vscode.Uri,
  written: string | undefined,
): ConnectionState {
  if (!vscode.workspace.isTrusted) return { kind: 'untrusted' };
  const wanted = wantedConnection(services, uri, written);
  const connection = unambiguousConnection(services, wanted);
  if (connection) return { kind: 'connected', connection };
  return { kind: 'unconnected', wanted, connections: services.connections.list().length };
}

export async function readerOf(
  { connections }: Services,
  connection: Connection,
): Promise<ProxmoxClient> {
  return recentReads((await connections.session(connection)).client);
}

export async function readAfresh({ connections }: Services, connection: Connection): Promise<void> {
  forgetReads((await connections.session(connection)).client);
}

/** Undefined if the work fails or times out. The failure is logged but not shown. */
export async function tryWithin<T>(
  log: vscode.LogOutputChannel,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    return await unlessCancelled(work(signal), signal);
  } catch (error) {
    log.debug(`A lookup for the editor failed or timed out: ${printable(messageOf(error))}`);
    return undefined;
  }
}
