import type { Clock } from '../clock';
import type { DurationName } from '../durations';
import { taskMessageOf } from './apiError';
import { epochSeconds, hex8 } from './values';

export interface TaskIdentity {
  host: string;
  type: string;
  /** A VMID, a file name or nothing, depending on the type. */
  id: string;
  /** The user, or the full token ID. */
  owner: string;
}

export type TaskWork = (task: Task) => Promise<void>;

export class Task {
  readonly startTime = epochSeconds();
  readonly processStart = Math.floor(process.uptime() * 100) + 0x0a000000;
  readonly upid: string;
  readonly lines: string[] = [];
  readonly finished: Promise<void>;
  endTime?: number;
  /** `OK`, `WARNINGS: n` or the error. Absent while the task runs. */
  exitStatus?: string;
  private warnings = 0;
  private readonly interruption: Promise<never>;
  private interruptWith: (error: Error) => void = () => undefined;

  constructor(
    readonly identity: TaskIdentity,
    readonly pid: number,
    private readonly clock: Clock,
    work: TaskWork,
  ) {
    const { host, type, id, owner } = identity;
    const numbers = [pid, this.processStart, this.startTime].map(hex8);
    this.upid = ['UPID', host, ...numbers, type, id, owner, ''].join(':');
    this.interruption = new Promise((_, reject) => (this.interruptWith = reject));
    this.interruption.catch(() => undefined);
    this.finished = this.run(work);
  }

  get failed(): boolean {
    return this.exitStatus !== undefined && !/^(OK|WARNINGS: \d+)$/.test(this.exitStatus);
  }

  log(line: string): void {
    this.lines.push(line);
  }

  warn(line: string): void {
    this.warnings += 1;
    this.log(`WARN: ${line}`);
  }

  /** Waits for a modelled duration. An interrupted task ends here. */
  spend(duration: DurationName): Promise<void> {
    return this.until(this.clock.wait(duration));
  }

  async until(event: Promise<unknown>): Promise<void> {
    await Promise.race([this.interruption, event]);
  }

  interrupt(): void {
    this.interruptWith(new Error('received interrupt'));
  }

  private async run(work: TaskWork): Promise<void> {
    try {
      await work(this);
      this.exitStatus = this.warnings > 0 ? `WARNINGS: ${this.warnings}` : 'OK';
      this.log(`TASK ${this.exitStatus}`);
    } catch (error) {
      this.exitStatus = taskMessageOf(error).replaceAll('\n', ' ').trim();
      this.log(`TASK ERROR: ${this.exitStatus}`);
    }
    this.endTime = epochSeconds();
  }
}

export class Tasks {
  private readonly byUpid = new Map<string, Task>();

  constructor(private readonly clock: Clock) {}

  start(identity: TaskIdentity, work: TaskWork): Task {
    const task = new Task(identity, 0x1f000 + this.byUpid.size, this.clock, work);
    this.byUpid.set(task.upid, task);
    return task;
  }

  find(upid: string): Task | undefined {
    return this.byUpid.get(upid);
  }

  newestFirst(): Task[] {
    return [...this.byUpid.values()].reverse();
  }
}
