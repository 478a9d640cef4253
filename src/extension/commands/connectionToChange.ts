import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { chooseConnection } from '../connections/choose';
import type { Connection } from '../connections/connections';
import type { StoredConnection } from '../connections/store';
import { nodesOf } from '../inventory/nodes';
import type { Runs } from '../runs/runs';
import type { Services } from '../services';

/** Changing a connection ends its session, which would break a run in progress. */
export function requireIdle(runs: Runs, connection: Connection): void {
  const busy = runs.clustersOn(connection);
  if (busy.length === 0) return;
  throw new SlipwayError(`Slipway is working on ${listInWords(busy)} on ${connection.name}.`, {
    hint: 'Wait for the run to finish, or cancel it. Then try again.',
  });
}

/** The row's connection, or one that the user picks. Throws if it cannot be changed now. */
export async function connectionToChange(
  { connections, runs }: Services,
  argument: unknown,
  title: string,
): Promise<StoredConnection> {
  const stored = connections.list().filter(({ simulated }) => !simulated);
  const [row] = nodesOf(['connection'], argument);
  const connection = row?.connection ?? (await chooseConnection(stored, title));
  if (connection.simulated) throw new SlipwayError("The demo's connection cannot be changed.");
  requireIdle(runs, connection);
  return connections.stored(connection);
}
