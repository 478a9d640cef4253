import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Computer } from '../lab/computer';

const PAUSE_MS = 1000;

/** A client that keeps writing with the merged kubeconfig, and remembers what the API accepted. */
export class Writer {
  readonly acknowledged: string[] = [];
  refused = 0;
  private readonly startedAt = Date.now();
  private isStopped = false;
  private readonly writing: Promise<void>;

  constructor(private readonly computer: Computer) {
    this.writing = this.write();
  }

  /** The client must have got writes through while `work` ran. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const before = this.acknowledged.length;
    const result = await work();
    expect(this.acknowledged.length).toBeGreaterThan(before);
    return result;
  }

  /** Returns the acknowledged writes that the cluster does not have. */
  async stop(): Promise<string[]> {
    this.isStopped = true;
    await this.writing;
    const stored = await this.computer.kubectl(['get', 'configmaps', '--output=name']);
    return this.acknowledged.filter((name) => !stored.split('\n').includes(`configmap/${name}`));
  }

  private async write(): Promise<void> {
    for (let number = 1; !this.isStopped; number++) {
      const name = `write-${this.startedAt}-${number}`;
      await this.computer.kubectl(['create', 'configmap', name, '--request-timeout=5s']).then(
        () => this.acknowledged.push(name),
        () => this.refused++,
      );
      await setTimeout(PAUSE_MS, undefined, { ref: false });
    }
  }
}
