/** Logs a run: one line for each finished step, and a heartbeat line after a long silence. */
import { stepLabel, type RunEvent } from '../operations/run';
import { formatDuration, plural } from '../support/format';
import { SECOND } from '../support/wait';
import { paint, tell } from './terminal';

const LONGEST_SILENCE_MS = 60 * SECOND;

export interface Progress {
  show(event: RunEvent): void;
  close(): void;
}

export function notice(event: RunEvent): string | undefined {
  const label = stepLabel(event.step);
  if (event.type === 'failed')
    return `${paint('red', 'Failed', process.stderr)} ${label}: ${event.error.message}`;
  if (event.type === 'warning')
    return `${paint('yellow', 'Warning', process.stderr)} ${label}: ${event.text}`;
  return undefined;
}

function verboseLine(event: RunEvent): string | undefined {
  const { step } = event;
  if (event.type === 'started') return stepLabel(step);
  const isDetail = event.type === 'status' || event.type === 'log';
  return isDetail ? `${step.machine ?? step.title}:   ${event.text}` : undefined;
}

export class LoggedProgress implements Progress {
  private readonly started = Date.now();
  private readonly silence = setInterval(() => this.tellRunning(), LONGEST_SILENCE_MS);
  /** What each running step is doing, oldest first. */
  private readonly running = new Map<string, string>();
  private done = 0;

  constructor(
    private readonly total: number,
    private readonly verbose = false,
  ) {}

  show(event: RunEvent): void {
    const { step } = event;
    const label = stepLabel(step);
    if (event.type === 'started') this.running.set(step.id, label);
    else if (event.type === 'status') this.running.set(step.id, `${label}: ${event.text}`);
    else if (!('text' in event)) this.running.delete(step.id);

    if (event.type === 'done') this.write(`${++this.done}/${this.total} ${label}`);
    const line = notice(event) ?? (this.verbose ? verboseLine(event) : undefined);
    if (line) this.write(line);
  }

  close(): void {
    clearInterval(this.silence);
  }

  private tellRunning(): void {
    const [oldest, ...others] = this.running.values();
    const more = others.length > 0 ? ` (and ${plural(others.length, 'other step')})` : '';
    this.write(oldest ? `Still running: ${oldest}${more}` : 'Still waiting for Proxmox');
  }

  private write(line: string): void {
    this.silence.refresh();
    tell(`[${formatDuration(Date.now() - this.started)}] ${line}`);
  }
}
