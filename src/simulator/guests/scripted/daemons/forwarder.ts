import type { Listener } from '../system';

/** A TCP load balancer's port. It accepts every connection, and closes it if it has no backend. */
export function forwarder(servers: () => (Listener | undefined)[]): Listener {
  let turn = 0;
  function nextServer(): Listener | undefined {
    const candidates = servers();
    return candidates[turn++ % candidates.length];
  }
  return {
    nextServer,
    accept(socket) {
      const server = nextServer();
      if (server && !server.nextServer) server.accept(socket);
      else socket.destroy();
    },
  };
}
