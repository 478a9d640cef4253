import type { Socket } from 'node:net';
import type { Clock } from '../clock';
import { DhcpServer } from '../guests/scripted/dhcp';
import { Faults } from '../guests/scripted/faults';
import { Files } from '../guests/scripted/files';
import { Guest } from '../guests/scripted/guest';
import { executableOf, execute } from '../guests/scripted/shell/execute';
import { linesOf } from '../guests/scripted/shell/process';
import { System } from '../guests/scripted/system';
import type { Internet } from '../internet';
import type { Host } from '../model/datacenter';
import { HostNodes } from './hostNodes';
import { resetKernel } from './kernel';
import { hostPrograms, type HostParts } from './programs';

export interface MachineParts extends HostParts {
  clock: Clock;
  internet: Internet;
}

const folders = '/etc/modules-load.d /etc/pve/lxc /etc/sysctl.d /root /run/lock/lxc /tmp';

function installSystem(files: Files, host: string, programs: Iterable<string>): void {
  for (const folder of folders.split(' ')) files.makeFolders(folder);
  for (const name of programs) files.put(`/usr/bin/${name}`, executableOf(name), { mode: 0o755 });
  files.put('/dev/null', '');
  files.put('/etc/hostname', `${host}\n`);
  files.put('/etc/motd', 'This host is simulated, and knows only a few commands.\n');
  files.put('/etc/passwd', 'root:x:0:0:root:/root:/bin/bash\n');
}

/** One host's OS. It runs the scripted guests' shell with the host's own files and programs. */
export class HostMachine {
  readonly files: Files;
  readonly modules: Set<string>;
  /** Every program that ran, with its arguments. */
  readonly commands: string[];
  readonly faults = new Faults();
  readonly system: System;
  private readonly connections = new Set<Socket>();

  constructor(parts: MachineParts, { name, architecture, modules }: Host) {
    const nodes = new HostNodes(parts.datacenter, name);
    nodes.set('/', { kind: 'directory', content: Buffer.alloc(0), mode: 0o755, owner: 'root' });
    this.files = new Files(nodes);
    parts.datacenter.host(name).readFile = (path) => this.files.readOptional(path);
    this.modules = modules;
    const programs = hostPrograms(parts, name);
    installSystem(this.files, name, programs.keys());
    resetKernel(this.files, modules);

    const hardware = { vmid: 0, name, host: name, architecture, config: {}, cards: [], cdroms: [] };
    const disk = Object.assign(new Guest({ ...hardware, kind: 'qemu' }), { files: this.files });
    const network = { guests: new Map<number, Guest>(), dhcp: new DhcpServer() };
    this.system = new System(disk, { ...parts, ...network, programs, faults: this.faults });
    this.commands = disk.commands;
  }

  keepWhileUp(connection: Socket): void {
    this.connections.add(connection);
    connection.once('close', () => this.connections.delete(connection));
  }

  powerOff(): void {
    for (const connection of this.connections) connection.destroy();
  }

  /** A boot restores only the modules and sysctls that a config file lists. */
  async boot(): Promise<void> {
    const { files, system } = this;
    resetKernel(files, this.modules);
    const lines = files.list('/etc/modules-load.d').flatMap((file) => linesOf(files.read(file)));
    const wanted = lines.filter((line) => /^\w/.test(line));
    if (wanted.length > 0) await execute(['modprobe', '-a', ...wanted], system.process());
    for (const file of files.list('/etc/sysctl.d')) {
      await execute(['sysctl', '-p', file], system.process());
    }
  }
}

/** Creates each host's system on first use. */
export class HostMachines {
  private readonly machines = new Map<string, HostMachine>();

  constructor(private readonly parts: MachineParts) {}

  of(name: string): HostMachine {
    const machine =
      this.machines.get(name) ?? new HostMachine(this.parts, this.parts.datacenter.host(name));
    this.machines.set(name, machine);
    return machine;
  }
}
