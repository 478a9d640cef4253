import type * as vscode from 'vscode';
import { DEMO_NAME, isSameName, type Connection } from '../connections/connections';
import type { Services } from '../services';

/** The connection that a spec asks for. The demo's file stays the demo's, whatever it says. */
export function wantedConnection(
  { demo }: Services,
  uri: vscode.Uri,
  written: string | undefined,
): string | undefined {
  return demo.owns(uri.fsPath) || isSameName(written ?? '', DEMO_NAME) ? DEMO_NAME : written;
}

/** Undefined where a command would have to ask, or would refuse. */
export function unambiguousConnection(
  { connections }: Services,
  wanted: string | undefined,
): Connection | undefined {
  if (wanted !== undefined) return connections.named(wanted);
  const [only, ...others] = connections.list();
  return others.length === 0 ? only : undefined;
}
