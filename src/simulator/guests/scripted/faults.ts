/** Makes a command fail on one machine. */
export interface Fault {
  /** The guest's name in Proxmox. It need not exist yet. */
  machine: string;
  /** The start of the command line, such as `kubeadm init`, or a pattern to match against it. */
  command: string | Pick<RegExp, 'test'>;
  times: 'once' | 'always';
  /** Runs the command before failing, as if it were interrupted at the very end. */
  afterRunning?: boolean;
  stderr?: string;
  exitCode?: number;
}

export class Faults {
  private readonly faults = new Set<Fault>();

  /** Returns a function that removes the fault. */
  add(fault: Fault): () => void {
    this.faults.add(fault);
    return () => this.faults.delete(fault);
  }

  take(machine: string, line: string): Fault | undefined {
    for (const fault of this.faults) {
      const { command } = fault;
      const matches = typeof command === 'string' ? line.startsWith(command) : command.test(line);
      if (fault.machine !== machine || !matches) continue;
      if (fault.times === 'once') this.faults.delete(fault);
      return fault;
    }
    return undefined;
  }
}
