import type { Grant, TokenSettings, UserSettings } from './access/accounts';
import { totpCode } from './access/totp';
import type { Consoles } from './consoles/consoles';
import { addForeignGuest, type ForeignGuest } from './demo/foreignGuests';
import type { HostMachine } from './hosts/machine';
import type { ApiListeners } from './http/apiListeners';
import type { ApiServer, LoggedRequest } from './http/apiServer';
import type { ArmedFault, Fault, TransientErrors } from './http/faults';
import type { RawParameters } from './http/parameters';
import type { Cleanups } from './model/cleanups';
import type { Datacenter } from './model/datacenter';
import { isRunning, writeKey, type Guest } from './model/guest';
import type { HaManager } from './model/haManager';
import { powerAsRoot } from './model/rootTasks';
import { epochSeconds } from './model/values';
import type { Services } from './routes/route';

interface VmidRace {
  times?: number;
  before?: 'call' | 'task';
}

/** Lets tests inspect and change the simulator without going through the API. */
export class Controls {
  /** The live hosts, guests, storages, volumes, pools and tasks. Tests may change them. */
  readonly state: Datacenter;
  readonly requests: LoggedRequest[];
  /** What each console received, and the switches for how consoles behave. */
  readonly consoles: Consoles;
  /** When `qm cleanup` runs after a VM has stopped, and which VMs it has stalled. */
  readonly cleanups: Cleanups;
  /** When HA acts on a request. */
  readonly haManager: HaManager;

  constructor(
    private readonly services: Services,
    private readonly server: ApiServer,
    private readonly listeners: ApiListeners,
    /** One line for each route or parameter that was outside the published schema. */
    readonly violations: string[],
  ) {
    this.state = services.datacenter;
    this.requests = server.requests;
    this.consoles = services.consoles;
    this.cleanups = services.cleanups;
    this.haManager = services.haManager;
  }

  addUser(username: string, settings?: UserSettings): { username: string; password: string } {
    return this.services.accounts.addUser(username, settings);
  }

  /** `tokenId` is `user@realm!id`, of an existing user. Returns `user@realm!id=secret`. */
  addToken(tokenId: string, settings?: TokenSettings): string {
    return this.services.accounts.addToken(tokenId, settings);
  }

  /** Creates a user with only these grants, and returns a token for that user. */
  tokenWith(...grants: Grant[]): string {
    const { username } = this.addUser(`user${this.services.accounts.users.size}@pve`, { grants });
    return this.addToken(`${username}!test`, { privilegeSeparation: false });
  }

  /** What the user's authenticator app shows now. */
  totpCode(username: string): string {
    const key = this.services.accounts.users.get(username)?.totpKey;
    if (!key) throw new Error(`${username} has no second factor`);
    return totpCode(key, epochSeconds());
  }

  ageTickets(seconds: number): void {
    this.services.logins.ageTickets(seconds);
  }

  addGuest(settings: ForeignGuest): Guest {
    const guest = addForeignGuest(this.state, settings);
    this.services.statusDaemon.makeRound();
    return guest;
  }

  /** Writes config keys immediately, to simulate a change by someone else. Null deletes a key. */
  changeGuest(vmid: number, config: Record<string, string | null>): void {
    for (const [key, value] of Object.entries(config)) writeKey(this.guest(vmid), key, value);
  }

  /** A host's own system: its `files`, its loaded `modules` and the `commands` that it ran. */
  machine(host: string): HostMachine {
    return this.services.machines.of(host);
  }

  /** Restarts a host's listener with a new certificate. Resolves to its fingerprint. */
  replaceCertificate(host = this.state.apiHost): Promise<string> {
    return this.listeners.replaceCertificate(host);
  }

  /**
   * An offline host refuses connections, other hosts return 595 for it, and its guests lose power.
   * The guests stay off when the host returns. With `justNow`, the resource list still shows its
   * guests and storages as they were.
   */
  async setHostOnline(name: string, online: boolean, { justNow = false } = {}): Promise<void> {
    const host = this.state.host(name);
    if (host.online === online) return;
    this.services.statusDaemon.makeRound();
    host.failedJustNow = justNow && !online;
    host.online = online;
    if (online) {
      await this.machine(name).boot();
      await this.listeners.open(name);
    } else {
      this.machine(name).powerOff();
      this.consoles.dropThoseOn(name);
      await this.listeners.close(name);
      for (const guest of this.state.guestsOn(name).filter(isRunning)) {
        await this.services.hypervisor.stop(guest, 'power-off');
      }
    }
    this.services.statusDaemon.makeRound();
  }

  /** Simulates HA moving a guest from a failed host to `host`, and starting it there. */
  async recoverGuest(vmid: number, host: string): Promise<void> {
    const guest = Object.assign(this.guest(vmid), { host });
    await powerAsRoot(this.state, this.services.hypervisor, guest, 'start').finished;
  }

  /** Simulates `pvecm delnode`, which does not delete the configs of the host's guests. */
  async removeHost(name: string): Promise<void> {
    await this.setHostOnline(name, false);
    this.state.hosts.delete(name);
    this.services.statusDaemon.makeRound();
  }

  /** Simulates root deleting the config file of a guest whose host was removed. */
  async removeGuestConfig(vmid: number): Promise<void> {
    await this.services.hypervisor.destroy(this.guest(vmid));
    this.state.guests.delete(vmid);
  }

  /** Makes the cluster lose or regain quorum while every host stays up. */
  setQuorum(quorate: boolean): void {
    this.state.missingVotes = quorate ? 0 : this.state.hosts.size;
  }

  /** The resource list shows the host, its guests and storages as `unknown`. Calls still work. */
  hangStatusDaemon(host: string, hangs = true): void {
    this.state.host(host).statusDaemonHangs = hangs;
    this.services.statusDaemon.makeRound();
  }

  addFault(fault: Fault): ArmedFault {
    return this.server.faults.add(fault);
  }

  /** Fails a fraction of all writes with `got no worker upid` or `user name not set`. */
  failWrites(errors: TransientErrors): ArmedFault {
    return this.server.faults.failWrites(errors);
  }

  /**
   * Simulates another client creating `rival-<vmid>` with the VMID of the next create or clone. A
   * clone reserves its VMID only in its task, so it can also lose the VMID `before` the task.
   */
  takeNextVmid({ times = 1, before = 'call' }: VmidRace = {}): ArmedFault {
    const act = (params: RawParameters): void => {
      const vmid = Number(params.newid ?? params.vmid);
      if (this.state.guests.has(vmid)) return;
      addForeignGuest(this.state, { vmid, name: `rival-${vmid}`, running: false });
    };
    const path = before === 'call' ? /\/(qemu|lxc|clone)$/ : /\/clone$/;
    return this.addFault({ method: 'POST', path, times, effect: { kind: 'race', before, act } });
  }

  /** Runs one pvestatd update, as if ten seconds had passed. */
  refreshResourceList(): void {
    this.services.statusDaemon.makeRound();
  }

  /** Makes /cluster/resources lag, at any time scale, until the returned function is called. */
  freezeResourceList(): () => void {
    return this.services.statusDaemon.pause();
  }

  /** Resolves to the function that releases the lock. */
  holdConfigLock(vmid: number): Promise<() => void> {
    return this.state.lockConfig(this.guest(vmid));
  }

  holdStorageLock(host: string, storage: string): Promise<() => void> {
    return this.state.storage(storage).lock(host);
  }

  private guest(vmid: number): Guest {
    const guest = this.state.guests.get(vmid);
    if (!guest) throw new Error(`There is no guest ${vmid}`);
    return guest;
  }
}
