import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { quote } from 'shlex';
import { descriptorOf } from '../../../src/distributions/descriptors';
import { readOwnership } from '../../../src/distributions/ownership';
import type { MachineRecord } from '../../../src/machines/record';
import { Shell, type ExecOptions } from '../../../src/machines/shell';
import { ProxmoxClient } from '../../../src/proxmox/client';
import { changePower, destroyGuest, type GuestRef } from '../../../src/proxmox/guests';
import { internet, type Internet } from '../../../src/simulator/internet';
import { withMirror } from '../../../src/simulator/mirror';
import { startSimulator, type Simulator } from '../../../src/simulator/simulator';
import type { Role } from '../../../src/spec/model';
import { quietActivity } from '../../../src/support/activity';
import { MINUTE, NotYet, waitFor } from '../../../src/support/wait';
import { RealGuests } from '../guests/backend';
import type { PowerOn } from '../guests/machine';
import { publishK3s } from '../k3s/release';
import { Computer } from './computer';
import { exampleWith } from './examples';
import { startMirror, type Mirror } from './mirror';
import type { Outcome } from './programs';
import { S3Server } from './s3';
import { scratchFolder } from './sandbox';

const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));
const EVIDENCE = join(CHECKOUT, 'test-results', 'real');

export interface LabMachine extends GuestRef {
  record: MachineRecord;
  config: Record<string, string>;
}

/** A simulated Proxmox with real guests, and a user's computer. */
export class Lab {
  private readonly folder = scratchFolder('specs');
  readonly spec = join(this.folder, 'cluster.slipway.yaml');
  /** Where `slipway`, `kubectl` and `ssh` run. */
  computer: Computer;
  /** The environment of every computer. */
  readonly env: Record<string, string>;
  private s3: S3Server | undefined;

  private constructor(
    readonly simulator: Simulator,
    readonly backend: RealGuests,
    readonly mirror: Mirror,
  ) {
    this.env = { ...simulator.env };
    this.computer = this.newComputer();
  }

  /** `hostsReach` replaces the simulated internet as the source of Proxmox's downloads. */
  static async start(powerOn: PowerOn, hostsReach?: Internet): Promise<Lab> {
    const mirror = await startMirror([await publishK3s(descriptorOf('k3s').versions.default)]);
    const backend = new RealGuests(powerOn);
    const simulator = await startSimulator({
      timeScale: 0,
      backend,
      // Proxmox is told to fetch the disk image from the spec's mirror too.
      internet: hostsReach ?? withMirror(internet, mirror.settings.downloads),
    });
    return new Lab(simulator, backend, mirror);
  }

  /** Writes the spec that later `slipway` calls use: an example with the lab's mirrors. */
  async useExample(name: string, changes: Record<string, unknown> = {}): Promise<void> {
    await writeFile(this.spec, exampleWith(name, { mirrors: this.mirror.settings, ...changes }));
  }

  /** Saves a file that the spec refers to. `path` is relative to the spec's folder. */
  async saveBesideSpec(path: string, content: string): Promise<void> {
    await mkdir(dirname(join(this.folder, path)), { recursive: true });
    await writeFile(join(this.folder, path), content);
  }

  newComputer(): Computer {
    return new Computer(this.spec, this.env);
  }

  /** Starts the S3 server, and gives every computer its access key. Only for `test:backup`. */
  async startS3(): Promise<S3Server> {
    this.s3 = new S3Server();
    Object.assign(this.env, this.s3.env);
    await this.s3.start();
    return this.s3;
  }

  slipway(command: string, ...options: string[]): Promise<string> {
    return this.computer.slipway(command, ...options);
  }

  attemptSlipway(command: string, ...options: string[]): Promise<Outcome> {
    return this.computer.attemptSlipway(command, ...options);
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return this.computer.kubectl(args, input);
  }

  /** Slipway's machines, by name. */
  machines(): LabMachine[] {
    const ours = [...this.simulator.state.guests.values()].flatMap(
      ({ vmid, host, kind, config }) => {
        const ownership = readOwnership(vmid, config.description);
        if (ownership.kind !== 'ours') return [];
        return { vmid, host, type: kind, config, record: ownership.record };
      },
    );
    return ours.sort((a, b) => a.record.name.localeCompare(b.record.name));
  }

  machine(name: string): LabMachine {
    return this.machines().find(({ record }) => record.name === name);
  }

  machinesIn(role: Role): LabMachine[] {
    return this.machines().filter(({ record }) => record.role === role);
  }

  /** Returns the machines that have the virtual IP `address` on a network card. */
  async holdersOf(address: string, machines: LabMachine[]): Promise<LabMachine[]> {
    const held = await Promise.all(
      machines.map((machine) => this.outputOf(machine, `ip -brief address show to ${address}`)),
    );
    return machines.filter((_machine, index) => held[index] !== '');
  }

  ssh({ record }: LabMachine, line: string): Promise<Outcome> {
    return this.computer.ssh(record, line);
  }

  /** Runs a shell line that must succeed, and returns its output. */
  async outputOf(machine: LabMachine, line: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.ssh(machine, line);
    if (exitCode === 0) return stdout.trim();
    throw new Error(
      `${line} ended with ${exitCode} on ${machine.record.name}:\n${stdout}${stderr}`,
    );
  }

  /** A `Shell` for testing one of Slipway's functions in isolation. */
  shellOn(machine: LabMachine): Shell {
    const exec = (command: string, { input = '' }: ExecOptions) =>
      this.ssh(machine, `printf %s ${quote(input)} | ${command}`);
    return new Shell(machine.record.name, { user: 'root', exec }, quietActivity());
  }

  /** `stop` cuts the power. */
  power(machine: LabMachine, action: 'start' | 'stop' | 'reboot'): Promise<unknown> {
    return this.inProxmox((client) => changePower(client, machine, action));
  }

  async deleteInProxmox(machine: LabMachine): Promise<void> {
    await this.power(machine, 'stop');
    await this.inProxmox((client) => destroyGuest(client, machine));
  }

  private inProxmox<T>(work: (client: ProxmoxClient) => Promise<T>): Promise<T> {
    const { env } = this.simulator;
    const client = new ProxmoxClient({
      endpoint: env.PROXMOX_VE_ENDPOINT,
      fingerprint: env.PROXMOX_VE_FINGERPRINT,
      credentials: { kind: 'token', token: env.PROXMOX_VE_API_TOKEN },
    });
    return work(client).finally(() => client.close());
  }

  /** Reboots a machine through Proxmox, and waits until its system is up. */
  async reboot(machine: LabMachine): Promise<void> {
    await this.power(machine, 'reboot');
    await waitFor({ what: `${machine.record.name} to boot`, timeoutMs: 5 * MINUTE }, async () => {
      const { stdout, stderr } = await this.ssh(machine, 'systemctl is-system-running --wait');
      return stdout === '' ? new NotYet(stderr) : undefined;
    });
  }

  bootIsos(): string[] {
    const volumes = [...this.simulator.state.storages.values()].flatMap(({ volumes }) => volumes);
    return volumes.map(({ volid }) => volid).filter((volid) => volid.includes(':iso/slipway'));
  }

  /** Saves each guest's console and journal, because the guests are deleted with the sandbox. */
  async saveEvidence(): Promise<void> {
    await mkdir(EVIDENCE, { recursive: true });
    await writeFile(join(EVIDENCE, 'mirror-misses.log'), this.mirror.misses.join('\n'));
    for (const machine of this.machines()) {
      const stem = join(EVIDENCE, machine.record.name);
      const { stdout, stderr } = machine.record.ssh
        ? await this.ssh(machine, 'journalctl --no-pager')
        : { stdout: '', stderr: '' };
      await writeFile(`${stem}.journal.log`, stdout + stderr);
      await writeFile(
        `${stem}.console.log`,
        this.backend.guests.get(machine.vmid)?.consoleLog ?? '',
      );
    }
  }

  async close(): Promise<void> {
    await this.simulator.close();
    this.mirror.close();
    await this.s3?.stop();
  }
}
