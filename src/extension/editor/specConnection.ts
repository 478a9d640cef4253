import type * as vscode from 'vscode';
import { DEMO_NAME, isSameName, type Connection } from '../connections/connections';
import type { Services } from '../services';

/** The connection that a spec names. The demo's spec always uses the demo, whatever it names. */
export function wantedConnection(
  { demo }: Services,
  uri: vscode.Uri,
  written: string | undefined,
): string | undefined {
  return demo.owns(uri.fsPath) || isSameName(written ?? '', DEMO_NAME) ? DEMO_NAME : written;
}

/** Undefined if a command would have to ask the user, or would refuse. */
export function unambiguousConnection(
  { connections }: Services,
  wanted: string | undefined,
): Connection | undefined {
  if (wanted !== undefined) return connections.named(wanted);
  const [only, ...others] = connections.list();
  return others.length === 0 ? only : undefined;
}
