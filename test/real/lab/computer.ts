import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { MachineRecord } from '../../../src/machines/record';
import { folderOf } from './cache';
import { attempt, run, type Outcome } from './programs';
import { scratchFolder } from './sandbox';

const CLI = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));

/** A user's computer with Slipway, kubectl and ssh. At first it has only the spec and the token. */
export class Computer {
  private readonly folder = scratchFolder('computer');
  private readonly home = join(this.folder, 'slipway');
  readonly kubeconfig = join(this.folder, 'kubeconfig');
  /** The private SSH key that Slipway creates on this computer. */
  readonly sshKey = join(this.home, 'id_ed25519');

  constructor(
    private readonly spec: string,
    private readonly proxmoxEnv: Record<string, string>,
  ) {}

  /** Runs a command of the built CLI on the spec, and returns its output. */
  slipway(command: string, ...options: string[]): Promise<string> {
    return run(...this.cliCall(command, options));
  }

  /** Like `slipway`, but for a test that reads the progress output or expects a failure. */
  attemptSlipway(command: string, ...options: string[]): Promise<Outcome> {
    return attempt(...this.cliCall(command, options));
  }

  kubectl(args: string[], input?: string): Promise<string> {
    const kubectl = join(folderOf('conda'), 'bin', 'kubectl');
    const env = { KUBECONFIG: this.kubeconfig, HOME: this.folder };
    return run([kubectl, ...args], { env, input });
  }

  /** Runs a shell line as root, with OpenSSH, at the recorded address and host key. */
  async ssh(record: MachineRecord, line: string): Promise<Outcome> {
    const knownHosts = join(this.folder, `${record.name}.known_hosts`);
    await writeFile(knownHosts, `${record.address} ${record.ssh.hostKey}\n`);
    const options = [
      `IdentityFile=${this.sshKey}`,
      `UserKnownHostsFile=${knownHosts}`,
      'StrictHostKeyChecking=yes',
      'BatchMode=yes',
      'ConnectTimeout=20',
    ];
    const ssh = ['ssh', '-F', 'none', ...options.map((option) => `-o${option}`)];
    const shell = record.ssh.user === 'root' ? 'sh -e' : 'sudo sh -e';
    return attempt([...ssh, `${record.ssh.user}@${record.address}`, shell], { input: line });
  }

  private cliCall(command: string, options: string[]): Parameters<typeof run> {
    const env = {
      ...this.proxmoxEnv,
      SLIPWAY_HOME: this.home,
      // The real helm, in place of the simulator's stand-in.
      SLIPWAY_TOOLS: join(folderOf('conda'), 'bin'),
      KUBECONFIG: this.kubeconfig,
    };
    return [[process.execPath, CLI, ...command.split(' '), this.spec, ...options], { env }];
  }
}
