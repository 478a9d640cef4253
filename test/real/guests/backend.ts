import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type {
  CardChange,
  Cdrom,
  ExecResult,
  GuestAgent,
  GuestBackend,
  GuestHardware,
} from '../../../src/simulator/guests/backend';
import { Guest } from './guest';
import type { PowerOn } from './machine';

/** Boots the lab's Debian in guests whose disk came from the stock image. Others stay silent. */
export class RealGuests implements GuestBackend {
  readonly guests = new Map<number, Guest>();

  constructor(private readonly powerOn: PowerOn) {}

  async start(hardware: GuestHardware): Promise<void> {
    if (!hardware.diskSource?.includes('debian-13')) return;
    const guest = this.guests.get(hardware.vmid) ?? new Guest(hardware.vmid, this.powerOn);
    this.guests.set(hardware.vmid, guest);
    await guest.start(hardware);
  }

  async stop(vmid: number, how: 'shutdown' | 'power-off'): Promise<void> {
    await this.guests.get(vmid)?.stop(how);
  }

  async destroy(vmid: number): Promise<void> {
    await this.guests.get(vmid)?.destroy();
    this.guests.delete(vmid);
  }

  async changeMedia(vmid: number, cdroms: Cdrom[]): Promise<void> {
    await this.guests.get(vmid)?.changeMedia(cdroms);
  }

  async changeCards(vmid: number, change: CardChange): Promise<void> {
    await this.guests.get(vmid)?.changeCards(change);
  }

  async dial(address: string, port: number): Promise<Duplex> {
    const socket = connect({ host: address, port, noDelay: true });
    await once(socket, 'connect');
    return socket;
  }

  async openConsole(vmid: number): Promise<Duplex> {
    const guest = this.guests.get(vmid);
    if (!guest) throw new Error(`Nothing real runs in guest ${vmid}.`);
    return guest.openConsole();
  }

  async agent(vmid: number): Promise<GuestAgent | undefined> {
    return this.guests.get(vmid)?.findAgent();
  }

  execInContainer(vmid: number, command: string[], input?: Buffer): Promise<ExecResult> {
    return this.guests.get(vmid).enter(command, input);
  }

  async close(): Promise<void> {
    await Promise.all([...this.guests.keys()].map((vmid) => this.destroy(vmid)));
  }
}
