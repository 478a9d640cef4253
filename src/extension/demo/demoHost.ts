import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import * as vscode from 'vscode';
import type { Demo } from '../../operations/demo';
import { DEMO_NAME, type Connection, type Connections } from '../connections/connections';
import type { Runs } from '../runs/runs';

const SPEC_HEADING = '# Click the rocket icon above, or run "Proxmox: Provision Cluster".\n';
const SPEC_CONNECTION = `proxmox:\n  connection: ${DEMO_NAME}\n`;

interface RunningDemo {
  simulator: Demo;
  connection: Connection;
}

/** The simulator's process, its connection and its spec. */
export class DemoHost {
  private readonly specPath: string;
  private starting: Promise<void> | undefined;
  private running: RunningDemo | undefined;

  constructor(
    private readonly extensionFolder: string,
    storageFolder: string,
    private readonly connections: Connections,
    private readonly runs: Runs,
  ) {
    this.specPath = join(storageFolder, 'demo', 'demo.slipway.yaml');
  }

  owns(path: string): boolean {
    return relative(dirname(this.specPath), dirname(path)) === '';
  }

  /** A copy of the minimal example. The file and the user's edits remain after the demo stops. */
  async ensureSpec(): Promise<vscode.Uri> {
    if (!existsSync(this.specPath)) {
      const example = join(this.extensionFolder, 'examples', 'k3s-minimal.slipway.yaml');
      const text = await readFile(example, 'utf8');
      await mkdir(dirname(this.specPath), { recursive: true });
      await writeFile(this.specPath, SPEC_HEADING + text + SPEC_CONNECTION);
    }
    return vscode.Uri.file(this.specPath);
  }

  /** Does nothing if the demo is already running. Calls `onCrash` if it exits unexpectedly. */
  async start(signal: AbortSignal, onCrash: () => void): Promise<void> {
    if (this.running) return;
    this.starting ??= this.launch(signal, onCrash).finally(() => (this.starting = undefined));
    await this.starting;
  }

  async stop(): Promise<void> {
    const { running } = this;
    if (!running) return;
    this.setRunning(undefined);
    this.runs.cancelOn(running.connection);
    await Promise.all([this.connections.remove(running.connection), running.simulator.stop()]);
  }

  dispose(): void {
    void this.running?.simulator.stop();
    this.running = undefined;
  }

  private async launch(signal: AbortSignal, onCrash: () => void): Promise<void> {
    const { DEMO_TIME_SCALE, startDemo } = await import('../../operations/demo');
    const flags = ['--time-scale', String(DEMO_TIME_SCALE)];
    const simulator = await startDemo(join(this.extensionFolder, 'dist'), flags, signal);
    this.setRunning({ simulator, connection: this.connections.addDemo(simulator.env) });
    void simulator.ended.then(async () => {
      if (this.running?.simulator !== simulator) return;
      await this.stop();
      onCrash();
    });
  }

  private setRunning(running: RunningDemo | undefined): void {
    this.running = running;
    void vscode.commands.executeCommand('setContext', 'slipway.demoRunning', running !== undefined);
  }
}
