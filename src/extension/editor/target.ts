import { basename, dirname } from 'node:path';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { chooseConnection } from '../connections/choose';
import { DEMO_NAME, type Connection } from '../connections/connections';
import type { SpecFile, Target } from '../runs/target';
import type { Services } from '../services';
import { commandOffer } from '../ui/commands';
import { ErrorWithOffers } from '../ui/messages';
import { wantedConnection } from './specConnection';
import { findSpec, openSpec, refuseErrors } from './specDocument';

function demoConnection({ connections }: Services): Connection {
  const demo = connections.named(DEMO_NAME);
  if (demo) return demo;
  throw new ErrorWithOffers(
    new SlipwayError('This spec belongs to the demo, which is not running.', {
      hint: 'To use it with a real Proxmox, save a copy in your own folder and change `proxmox.connection`.',
    }),
    [commandOffer('Try the Demo', 'slipway.tryDemo')],
  );
}

async function connectionFor(
  services: Services,
  file: SpecFile,
  earlier: Connection | undefined,
): Promise<Connection> {
  const { connections, diagnostics } = services;
  const name = wantedConnection(services, file.uri, file.spec.proxmox.connection);
  if (name === DEMO_NAME) return demoConnection(services);
  const known =
    name === undefined
      ? connections.list().find(({ id }) => id === earlier?.id)
      : connections.named(name);
  if (known) return known;
  // If the plan's connection was removed, never fall back to the remaining connection.
  if (name === undefined && earlier) {
    throw new SlipwayError(`The connection ${earlier.name} no longer exists.`, {
      hint: 'Open the spec and plan it again.',
    });
  }

  const names = connections.list().map((connection) => connection.name);
  if (name !== undefined && names.length > 0) {
    const message = `There is no connection named ${name}. Use ${listInWords(names, 'or')}, or add it with "Proxmox: Add Connection".`;
    const problem = file.locate({
      severity: 'error',
      code: 'spec',
      path: ['proxmox', 'connection'],
      message,
      choices: names,
    });
    diagnostics.show(file.uri, [...file.problems, problem]);
    await refuseErrors(file.uri, [problem]);
  }
  return chooseConnection(connections.list(), `Which Proxmox is ${file.spec.name} for?`);
}

/** `earlier` is the connection of the run that is being resumed. */
export async function findTarget(
  services: Services,
  argument: unknown,
  earlier?: Connection,
): Promise<Target> {
  const place = await findSpec(services, argument);
  const file = await openSpec(services, place);
  const connection = await connectionFor(services, file, earlier ?? place.connection);
  // The row was matched to the saved file, but commands act on the editor's current text.
  const { row } = place;
  if (row && (row.cluster.name !== file.spec.name || row.connection.id !== connection.id)) {
    throw new SlipwayError(
      `${basename(file.uri.fsPath)} is no longer the spec of ${row.cluster.name} on ${row.connection.name}.`,
      { hint: 'Save or revert the file, then try again.' },
    );
  }
  const session = await services.connections.session(connection);
  const { useSpecSecrets } = await import('../../operations/secrets');
  useSpecSecrets(session, file.spec, dirname(file.uri.fsPath));
  return { file, connection, session, label: `${file.spec.name} on ${connection.name}` };
}
