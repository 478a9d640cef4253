/** The state of one run of a plan. It does not depend on a view, so several views can show it. */
import { EventEmitter } from 'node:events';
import type { Plan } from '../../engine/model/plan';
import {
  stepLabel,
  stepsOf,
  type RunEvent,
  type RunOptions,
  type StepEnd,
  type StepInfo,
} from '../../operations/run';
import { groupBy } from '../../support/collections';
import { isCancellation, type SlipwayError } from '../../support/errors';

const MAX_LOG_LINES = 500;
const MAX_LINE_LENGTH = 2000;

export interface StepProgress extends StepInfo {
  state: 'waiting' | 'running' | 'failed' | StepEnd;
  /** The step's latest status message. */
  status?: string;
  /** Whether `status` reports that Proxmox is unreachable. */
  isOutage?: boolean;
  error?: SlipwayError;
  /** Measured from the start of the run. */
  startMs?: number;
  endMs?: number;
  /** The last lines of the step's log. */
  log: string[];
}

export interface MachineProgress {
  name: string;
  state: 'waiting' | 'running' | 'done' | 'failed';
  /** The step that runs or that failed. */
  step?: StepProgress;
  stepsDone: number;
  stepCount: number;
}

export type RunState = 'running' | 'done' | 'failed' | 'cancelled';

function progressOf(name: string, steps: StepProgress[]): MachineProgress {
  const stepsDone = steps.filter(({ state }) => state === 'done').length;
  const counts = { name, stepsDone, stepCount: steps.length };
  for (const state of ['failed', 'running'] as const) {
    const step = steps.findLast((candidate) => candidate.state === state);
    if (step) return { ...counts, state, step };
  }
  return { ...counts, state: stepsDone === steps.length ? 'done' : 'waiting' };
}

function addToLog({ log }: StepProgress, text: string): void {
  const line = text.slice(0, MAX_LINE_LENGTH);
  if (line !== log.at(-1)) log.push(line);
  if (log.length > MAX_LOG_LINES) log.shift();
}

/** Emits `event` after applying each engine event, and `end` when the run is over. */
export class ClusterRun extends EventEmitter<{ event: [RunEvent]; end: [] }> {
  state: RunState = 'running';
  readonly steps: StepProgress[];
  readonly warnings: string[] = [];
  private readonly startedAt = performance.now();
  private endedAt: number | undefined;
  private readonly stepsById: Map<string, StepProgress>;
  private readonly stepsByMachine: Map<string | undefined, StepProgress[]>;
  private readonly stop = new AbortController();

  constructor(readonly plan: Plan) {
    super();
    this.steps = stepsOf(plan).map((step) => ({ ...step, state: 'waiting', log: [] }));
    this.stepsById = new Map(this.steps.map((step) => [step.id, step]));
    this.stepsByMachine = groupBy(this.steps, (step) => step.machine);
  }

  /** The machines that the run has steps for. */
  get machines(): MachineProgress[] {
    return this.plan.machines.flatMap(({ vmid }) => this.machine(vmid) ?? []);
  }

  get fractionDone(): number {
    return this.steps.filter(({ state }) => state === 'done').length / (this.steps.length || 1);
  }

  get elapsedMs(): number {
    return Math.round((this.endedAt ?? performance.now()) - this.startedAt);
  }

  /** Says since when Proxmox has been unreachable. */
  get outage(): string | undefined {
    return this.steps.find(({ state, isOutage }) => state === 'running' && isOutage)?.status;
  }

  get isCancelling(): boolean {
    return this.state === 'running' && this.stop.signal.aborted;
  }

  machine(vmid: number): MachineProgress | undefined {
    // Looked up each time, since a run gives a machine another VMID if its own is taken.
    const name = this.plan.machines.findLast((machine) => machine.vmid === vmid)?.name;
    const steps = name && this.stepsByMachine.get(name);
    return steps ? progressOf(name, steps) : undefined;
  }

  get deletedMachines(): string[] {
    const deletions = this.steps.filter(
      ({ key, state }) => key.kind === 'delete' && state === 'done',
    );
    const gone = this.plan.machines.filter(({ action, vmid }) => {
      return action === 'delete' && deletions.some(({ key }) => key.target === vmid);
    });
    return gone.map(({ name }) => name);
  }

  cancel(): void {
    this.stop.abort();
  }

  /** Calls `work`, which runs the plan with the given options, and resolves or rejects with it. */
  async follow(work: (options: RunOptions) => Promise<void>): Promise<void> {
    try {
      await work({ signal: this.stop.signal, onEvent: (event) => this.apply(event) });
      this.state = 'done';
    } catch (error) {
      this.state = isCancellation(error) ? 'cancelled' : 'failed';
      throw error;
    } finally {
      this.endedAt = performance.now();
      this.emit('end');
    }
  }

  private apply(event: RunEvent): void {
    const step = this.stepsById.get(event.step.id);
    if (!step) return;
    if (event.type === 'status')
      Object.assign(step, { status: event.text, isOutage: event.isOutage });
    if (event.type === 'failed') step.error = event.error;
    if (event.type === 'warning') this.warnings.push(`${stepLabel(step)}: ${event.text}`);
    if ('text' in event) {
      addToLog(step, event.text);
    } else if (event.type === 'started') {
      step.state = 'running';
      step.startMs = this.elapsedMs;
    } else {
      step.state = event.type;
      step.endMs = this.elapsedMs;
    }
    this.emit('event', event);
  }
}
