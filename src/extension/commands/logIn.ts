import { askLogin } from '../connections/askLogin';
import type { Server } from '../connections/askServer';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { connectionToChange } from './connectionToChange';

/** Nothing is stored until Proxmox has accepted the new credentials. */
export async function replaceLogin(
  { connections }: Services,
  connection: Connection,
  { endpoint, fingerprint, peers }: Server,
): Promise<void> {
  const server = { endpoint, fingerprint, peers };
  const tested = await askLogin(`Log In to ${connection.name}`, (credentials) =>
    connections.newSession({ ...server, credentials }, connection),
  );
  await connections.update(connection, { ...server, login: tested.login }, tested);
}

export async function logIn(services: Services, argument: unknown): Promise<void> {
  const connection = await connectionToChange(services, argument, 'Log In');
  await replaceLogin(services, connection, connection);
}
