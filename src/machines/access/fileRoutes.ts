import type { Session } from './session';
import { readerThroughProxmox, sshReader, type FileReader } from './fileReaders';
import type { GuestDetails } from './guest';
import { connectGuest, type GuestLogin } from './guestSsh';

/** `host` is `pct exec` over SSH to a container's host. `api` is a distribution's own API. */
export type RouteName = 'ssh' | 'agent' | 'host' | 'serial' | 'api';

export const ROUTE_TITLES: Record<RouteName, string> = {
  ssh: 'SSH',
  agent: 'the guest agent',
  host: 'SSH to its host',
  serial: 'the serial console',
  api: "the node's API",
};

export interface FileRoute {
  name: RouteName;
  open(guest: GuestDetails): Promise<FileReader>;
}

/** The routes by which a guest's files can be read. */
export function fileRoutes(
  session: Session,
  type: 'qemu' | 'lxc',
  login: GuestLogin,
): { ssh: FileRoute; proxmox: FileRoute } {
  return {
    ssh: {
      name: 'ssh',
      open: async (guest) =>
        sshReader(guest.name, await connectGuest(session, guest, login), login.signal),
    },
    proxmox: {
      name: type === 'qemu' ? 'agent' : 'host',
      open: (guest) => readerThroughProxmox(session, guest, login.signal),
    },
  };
}
