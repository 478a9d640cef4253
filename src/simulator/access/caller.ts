import { forbidden } from '../model/apiError';
import { root, type Accounts } from './accounts';

/** Who is making a request, and the checks that Proxmox applies to them. */
export class Caller {
  constructor(
    /** The user, or the full token ID. Empty for a call that needs no authentication. */
    readonly id: string,
    private readonly accounts: Accounts,
  ) {}

  /** Only the user root@pam is root. No token is, not even one of root's. */
  get isRoot(): boolean {
    return this.id === root;
  }

  /** Whether the caller holds at least one of the privileges. */
  may(path: string, ...privileges: string[]): boolean {
    return privileges.some((name) => this.accounts.flagOf(this.id, path, name) !== undefined);
  }

  /** Throws unless the caller holds at least one of the privileges. */
  require(path: string, ...privileges: string[]): void {
    if (!this.may(path, ...privileges)) throw forbidden(`${path}, ${privileges.join('|')}`);
  }

  /** A guest that is being created is not in its pool yet, so this checks the pool first. */
  requireOnGuest(guest: { vmid: number; pool?: string }, ...privileges: string[]): void {
    if (guest.pool && this.may(`/pool/${guest.pool}`, ...privileges)) return;
    this.require(`/vms/${guest.vmid}`, ...privileges);
  }

  /** A caller sees a bridge if they hold a privilege on it or on one of its VLANs. */
  maySeeBridge(bridge: string): boolean {
    const path = `/sdn/zones/localnetwork/${bridge}`;
    const vlans = this.accounts.aclPaths.filter((aclPath) => aclPath.startsWith(`${path}/`));
    return [path, ...vlans].some((candidate) => this.may(candidate, 'SDN.Audit', 'SDN.Use'));
  }
}
