import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import type { ExecResult, GuestAgent, GuestBackend, GuestInterface } from '../guests/backend';
import { warnAboutNesting } from './containers';
import type { Datacenter } from './datacenter';
import { isRunning, type Guest } from './guest';
import { cardsOf, cdromsOf, hardwareOf, requireStartable } from './hardware';
import { applyPending } from './pending';
import type { Task } from './tasks';
import { epochSeconds } from './values';

/**
 * Powers guests on and off in the backend. A guest that was running before the simulation began
 * starts in the backend only on first use, so thousands of such guests cost nothing.
 */
export class Hypervisor {
  /** Called when a guest has powered itself off. */
  onOwnPowerOff?: (guest: Guest) => void;
  private readonly powered = new Map<number, Promise<void>>();
  private readonly withDisk = new Set<number>();
  private readonly serialClients = new Map<number, Promise<Duplex>>();

  constructor(
    private readonly datacenter: Datacenter,
    private readonly backend: GuestBackend,
  ) {}

  async start(guest: Guest, task: Task): Promise<void> {
    applyPending(this.datacenter, guest);
    requireStartable(this.datacenter, guest);
    warnAboutNesting(this.datacenter, guest, task);
    await task.spend('powerOn');
    await this.powerOn(guest);
    guest.startedAt = epochSeconds();
    guest.starts = (guest.starts ?? 0) + 1;
  }

  async stop(guest: Guest, how: 'shutdown' | 'power-off'): Promise<void> {
    if (how === 'shutdown' && this.backend.refusesShutdown?.(guest.vmid))
      throw new Error('VM quit/powerdown failed - got timeout');
    if (this.powered.delete(guest.vmid)) await this.backend.stop(guest.vmid, how);
    delete guest.startedAt;
    delete guest.pause;
    applyPending(this.datacenter, guest);
  }

  /** Unlike a reboot, a reset leaves pending changes pending. */
  async reset(guest: Guest): Promise<void> {
    if (this.powered.delete(guest.vmid)) await this.backend.stop(guest.vmid, 'power-off');
    await this.powerOn(guest);
  }

  async destroy(guest: Guest): Promise<void> {
    if (this.withDisk.delete(guest.vmid)) await this.backend.destroy(guest.vmid);
  }

  async changeMedia(guest: Guest): Promise<void> {
    if (!this.powered.has(guest.vmid)) return;
    await this.backend.changeMedia(guest.vmid, cdromsOf(this.datacenter, guest));
  }

  growDisk(guest: Guest, slot: string): void {
    if (this.powered.has(guest.vmid))
      this.backend.growDisk?.(guest.vmid, slot, guest.config[slot] ?? '');
  }

  plugDisk({ vmid, config }: Guest, slot: string): void {
    if (this.powered.has(vmid) && config[slot]) this.backend.plugDisk?.(vmid, slot, config[slot]);
  }

  async changeCards(guest: Guest): Promise<void> {
    const change = { cards: cardsOf(guest), config: { ...guest.config } };
    if (this.powered.has(guest.vmid)) await this.backend.changeCards?.(guest.vmid, change);
  }

  takeSnapshot({ vmid }: Guest, name: string): void {
    this.backend.takeSnapshot?.(vmid, name);
  }

  rollBack({ vmid }: Guest, name: string): void {
    this.backend.rollBack?.(vmid, name);
  }

  async agent(guest: Guest): Promise<GuestAgent | undefined> {
    await this.powerOn(guest);
    return this.backend.agent(guest.vmid);
  }

  /**
   * QEMU serves one client per serial port. The next client gets no output until the first leaves.
   * Resolves to undefined if the guest stops or the client cancels while it waits.
   */
  async openConsole(guest: Guest, givenUp: AbortSignal): Promise<Duplex | undefined> {
    const { vmid, kind } = guest;
    await this.powerOn(guest);
    if (kind === 'lxc') return this.backend.openConsole(vmid);
    for (let other; (other = this.serialClients.get(vmid));) {
      const left = other.then((device) => once(device, 'close', { signal: givenUp }));
      await left.catch(() => undefined);
      if (givenUp.aborted || !this.powered.has(vmid)) return undefined;
    }
    const opening = this.backend.openConsole(vmid);
    const leave = (): boolean => this.serialClients.delete(vmid);
    this.serialClients.set(vmid, opening);
    opening.then((device) => device.once('close', leave), leave);
    return opening;
  }

  /** Disconnects the serial client, because a migrated VM runs in a new QEMU process. */
  async closeSerialPort(guest: Guest): Promise<void> {
    (await this.serialClients.get(guest.vmid))?.destroy();
  }

  async execInContainer(guest: Guest, command: string[], input?: Buffer): Promise<ExecResult> {
    await this.powerOn(guest);
    if (!this.backend.execInContainer) throw new Error('these guests cannot be entered');
    return this.backend.execInContainer(guest.vmid, command, input);
  }

  /** Undefined for a container that the backend has not started, or cannot inspect. */
  async containerInterfaces({ vmid }: Guest): Promise<GuestInterface[] | undefined> {
    return this.powered.has(vmid) ? this.backend.containerInterfaces?.(vmid) : undefined;
  }

  async dial(address: string, port: number): Promise<Duplex> {
    for (const guest of this.datacenter.guests.values()) {
      if (guest.preinstalledAddress === address && isRunning(guest)) await this.powerOn(guest);
    }
    return this.backend.dial(address, port);
  }

  private async powerOn(guest: Guest): Promise<void> {
    const cutPower = async (): Promise<void> => {
      await this.stop(guest, 'power-off');
      this.onOwnPowerOff?.(guest);
    };
    const starting =
      this.powered.get(guest.vmid) ??
      this.backend.start({ ...hardwareOf(this.datacenter, guest), cutPower });
    this.powered.set(guest.vmid, starting);
    try {
      await starting;
      this.withDisk.add(guest.vmid);
    } catch (error) {
      this.powered.delete(guest.vmid);
      throw error;
    }
  }
}
