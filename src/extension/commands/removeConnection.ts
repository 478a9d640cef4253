import { chooseConnection } from '../connections/choose';
import { nodeOf } from '../inventory/nodes';
import type { Services } from '../services';
import { confirm } from '../ui/prompts';
import { requireIdle } from './connectionToChange';

export async function removeConnection(
  { connections, runs, demo }: Services,
  argument: unknown,
): Promise<void> {
  const connection =
    nodeOf('connection', argument)?.connection ??
    (await chooseConnection(connections.list(), 'Remove Connection'));
  const detail = 'Slipway deletes the saved address and credentials. Nothing changes in Proxmox.';
  await confirm(`Remove the connection ${connection.name}?`, detail, 'Remove');
  if (connection.simulated) return demo.stop();
  requireIdle(runs, connection);
  await connections.remove(connection);
}
