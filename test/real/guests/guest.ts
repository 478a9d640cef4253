import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { Duplex, PassThrough } from 'node:stream';
import type {
  CardChange,
  Cdrom,
  ExecResult,
  GuestAgent,
  GuestHardware,
} from '../../../src/simulator/guests/backend';
import { scratchFolder } from '../lab/sandbox';
import { agentFinder } from './agent';
import type { Machine, MachineFolders, PowerOn } from './machine';

/** A real guest, from its first boot until it is destroyed. */
export class Guest {
  /** All that the serial console has shown. */
  consoleLog = '';
  hardware: GuestHardware;
  readonly findAgent: () => Promise<GuestAgent | undefined>;
  private readonly folders: MachineFolders;
  private readonly viewers = new Set<PassThrough>();
  private machine: Machine | undefined;
  private running: Promise<void> = Promise.resolve();
  private stopping = false;

  constructor(
    vmid: number,
    private readonly powerOn: PowerOn,
  ) {
    this.folders = { disk: scratchFolder(`guest-${vmid}`), sockets: `/run/guests/${vmid}` };
    mkdirSync(this.folders.sockets, { recursive: true });
    this.findAgent = agentFinder(`${this.folders.sockets}/agent`);
  }

  async start(hardware: GuestHardware): Promise<void> {
    this.hardware = hardware;
    this.stopping = false;
    await this.boot();
    this.running = this.runUntilOff();
  }

  async stop(how: 'shutdown' | 'power-off'): Promise<void> {
    this.stopping = true;
    if (how === 'shutdown') await this.machine?.pressPowerButton();
    else this.machine?.cutPower();
    await this.running;
  }

  async destroy(): Promise<void> {
    await this.stop('power-off');
    for (const folder of Object.values(this.folders)) await rm(folder, { recursive: true });
  }

  async changeMedia(cdroms: Cdrom[]): Promise<void> {
    this.hardware = { ...this.hardware, cdroms };
    await this.machine?.changeMedia(cdroms);
  }

  async changeCards(change: CardChange): Promise<void> {
    const had = this.hardware.cards.map(({ mac }) => mac);
    this.hardware = { ...this.hardware, ...change };
    for (const card of change.cards)
      if (!had.includes(card.mac)) await this.machine?.plugCard?.(card);
  }

  enter(command: string[], input?: Buffer): Promise<ExecResult> {
    return this.machine.enter(command, input);
  }

  openConsole(): Duplex {
    const screen = new PassThrough();
    const keyboard = new PassThrough();
    keyboard.on('data', (typed) => this.machine?.process.stdin.write(typed));
    this.viewers.add(screen.on('close', () => this.viewers.delete(screen)));
    return Duplex.from({ readable: screen, writable: keyboard });
  }

  private async boot(): Promise<void> {
    this.machine = await this.powerOn(this.hardware, this.folders);
    const { stdin, stdout, stderr } = this.machine.process;
    stdin.on('error', () => {});
    stderr.on('data', (bytes) => (this.consoleLog += bytes));
    // A console that nobody reads fills up and stalls the guest, so this one is always read.
    stdout.on('data', (bytes) => {
      this.consoleLog += bytes;
      for (const screen of this.viewers) screen.write(bytes);
    });
  }

  private async runUntilOff(): Promise<void> {
    while ((await this.machine.ended) && !this.stopping) {
      await this.boot();
      if (this.stopping) this.machine.cutPower();
    }
    this.machine = undefined;
    for (const screen of this.viewers) screen.end();
  }
}
