import { setMaxListeners } from 'node:events';
import type { Activity } from '../../support/activity';
import { isCancellation, throwIfCancelled } from '../../support/errors';
import { asFullDisk } from '../../support/fullDisk';
import { Redactor } from '../../support/redactor';
import type { Step } from '../model/plan';
import { validateGraph } from '../schedule/graph';
import type { RunContext } from './context';
import {
  RunFailedError,
  stepInfo,
  type RunEvent,
  type StepEnd,
  type StepFailure,
  type StepInfo,
} from './events';
import pLimit, { type LimitFunction } from 'p-limit';

export interface RunOptions {
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
}

export interface FailureExplainer {
  explain(error: unknown, machine: string, activity: Activity): Promise<unknown>;
}

function queuesOf(steps: Step[]): Map<string, LimitFunction> {
  const widths = new Map<string, number>();
  for (const { name, width } of steps.flatMap(({ queue }) => queue ?? []))
    widths.set(name, Math.min(width, widths.get(name) ?? width));
  return new Map([...widths].map(([name, width]) => [name, pLimit(width)]));
}

/** Runs each step as soon as its dependencies are done. A failure stops only its dependents. */
export class GraphRun {
  private readonly dependencies: Map<Step, Step[]>;
  private readonly outcomes = new Map<Step, Promise<boolean>>();
  private readonly queues: Map<string, LimitFunction>;
  private readonly failures: StepFailure[] = [];
  private readonly redactor = new Redactor();

  constructor(
    steps: Step[],
    private readonly context: RunContext,
    private readonly options: RunOptions,
    private readonly diagnosis?: FailureExplainer,
  ) {
    this.dependencies = validateGraph(steps);
    this.queues = queuesOf(steps);
    // Every running step adds a listener to the same signal.
    if (options.signal) setMaxListeners(0, options.signal);
  }

  async run(): Promise<void> {
    const outcomes = await Promise.all(
      [...this.dependencies.keys()].map((step) => this.succeeds(step)),
    );
    if (outcomes.includes(false)) throwIfCancelled(this.options.signal);
    const [first, ...others] = this.failures;
    if (first) throw new RunFailedError([first, ...others]);
  }

  private succeeds(step: Step): Promise<boolean> {
    const outcome = this.outcomes.get(step) ?? this.schedule(step);
    this.outcomes.set(step, outcome);
    return outcome;
  }

  private async schedule(step: Step): Promise<boolean> {
    const info = stepInfo(step);
    const dependencies = this.dependencies.get(step) ?? [];
    const earlier = await Promise.all(dependencies.map((other) => this.succeeds(other)));
    if (earlier.includes(false))
      return this.end(info, this.options.signal?.aborted ? 'cancelled' : 'skipped');
    const queue = step.queue && this.queues.get(step.queue.name);
    return queue ? queue(() => this.execute(step, info)) : this.execute(step, info);
  }

  private async execute(step: Step, info: StepInfo): Promise<boolean> {
    const { signal, onEvent } = this.options;
    try {
      throwIfCancelled(signal);
      onEvent?.({ type: 'started', step: info });
      await step.run(this.context, this.activityOf(info));
    } catch (error) {
      if (signal?.aborted && isCancellation(error)) return this.end(info, 'cancelled');
      const explained =
        asFullDisk(error) ??
        (info.machine &&
          (await this.diagnosis?.explain(error, info.machine, this.activityOf(info))));
      const failure = { step: info, error: this.redactor.cleanError(explained || error) };
      this.failures.push(failure);
      onEvent?.({ type: 'failed', ...failure });
      return false;
    }
    return this.end(info, 'done');
  }

  private end(step: StepInfo, type: StepEnd): boolean {
    this.options.onEvent?.({ type, step });
    return type === 'done';
  }

  private activityOf(step: StepInfo): Activity {
    const report = (type: 'status' | 'log' | 'warning', text: string): void => {
      this.options.onEvent?.({ type, step, text: this.redactor.clean(text) });
    };
    return {
      signal: this.options.signal,
      status: (text) => report('status', text),
      log: (text) => report('log', text),
      warn: (text) => report('warning', text),
      conceal: (secret) => this.redactor.conceal(secret),
    };
  }
}
