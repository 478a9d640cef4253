/** The user's own servers, which are not guests. Any guest with an address can reach them. */
import { holderOf, listenerOn } from '../network';
import { ProgramError } from '../shell/process';
import type { Listener, World } from '../system';
import type { Database } from './datastore';
import { forwarder } from './forwarder';

export interface ExternalBalancer {
  address: string;
  /** The port of both the load balancer and its backends. Defaults to 6443. */
  port?: number;
  /** IP addresses. The list is read on each connection, and unreachable backends are skipped. */
  backends: string[];
}

function add(world: World, endpoint: string, listener: Listener): () => void {
  const outsiders = (world.outsiders ??= new Map<string, Listener>());
  outsiders.set(endpoint, listener);
  return () => outsiders.delete(endpoint);
}

export function addBalancer(world: World, balancer: ExternalBalancer): () => void {
  const { address, port = 6443 } = balancer;
  const liveBackends = (): Listener[] =>
    balancer.backends.flatMap(
      (backend) => listenerOn(holderOf(world, backend), backend, port) ?? [],
    );
  return add(world, `${address}:${port}`, forwarder(liveBackends));
}

/** The server offers TLS with an untrusted certificate. */
export function addDatabase(world: World, url: string): () => void {
  const { hostname, port, username, password } = new URL(url);
  const endpoint = `${hostname}:${port || 5432}`;
  const database: Database = { isUp: () => world.outsiders?.has(endpoint) === true };
  return add(world, endpoint, {
    accept: (socket) => socket.destroy(),
    postgres: {
      certificate: () => 'self-signed',
      open(login) {
        const [user, secret] = [username, password].map(decodeURIComponent);
        if (login.user === user && login.password === secret) return database;
        throw new ProgramError(`FATAL: password authentication failed for user "${login.user}"`);
      },
    },
  });
}
