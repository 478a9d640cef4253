import { directDialer, jumpDialer, proxyDialer, type Dialer } from './dialer';
import type { UserSshOptions } from './sshServer';

/** How guests are reached. With both a proxy and a jump host, the proxy is behind the jump host. */
export interface GuestRoute extends UserSshOptions {
  guestProxy?: string;
  jumpHost?: string;
}

export function createDialer(route: GuestRoute): Dialer {
  const firstHop = route.jumpHost ? jumpDialer(route.jumpHost, route) : directDialer;
  return route.guestProxy ? proxyDialer(route.guestProxy, firstHop) : firstHop;
}
