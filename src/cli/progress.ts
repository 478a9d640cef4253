/** Shows a run: a live line for each machine on a terminal, and a plain log elsewhere. */
import { clearScreenDown, moveCursor } from 'node:readline';
import type { Plan } from '../engine/model/plan';
import type { Session } from '../machines/access/session';
import { runPlan, type RunEvent } from '../operations/run';
import { formatDuration } from '../support/format';
import type { Invocation } from './action';
import { LoggedProgress, notice, type Progress } from './loggedProgress';
import { table, tell } from './terminal';

interface Row {
  total: number;
  done: number;
  failed: boolean;
  /** What each running step is doing. */
  running: Map<string, string>;
}

class LiveProgress implements Progress {
  private readonly rows = new Map<string, Row>();
  private readonly started = Date.now();
  private readonly timer = setInterval(() => this.draw(), 200);
  private linesDrawn = 0;

  constructor(private readonly plan: Plan) {
    for (const step of plan.steps) this.rowOf(step.machine).total++;
  }

  show(event: RunEvent): void {
    const { step } = event;
    const row = this.rowOf(step.machine);
    if (event.type === 'started') row.running.set(step.id, step.title);
    else if (event.type === 'status') row.running.set(step.id, event.text);
    else if (!('text' in event)) row.running.delete(step.id);
    if (event.type === 'done') row.done++;
    if (event.type === 'failed') row.failed = true;
    const line = notice(event);
    if (line) this.draw(line);
  }

  close(): void {
    clearInterval(this.timer);
    this.draw();
  }

  private rowOf(machine: string | undefined): Row {
    const name = machine ?? `(${this.plan.cluster})`;
    const row = this.rows.get(name) ?? { total: 0, done: 0, failed: false, running: new Map() };
    this.rows.set(name, row);
    return row;
  }

  private draw(lastingLine?: string): void {
    const { stderr } = process;
    const cells = [...this.rows].map(([name, { total, done, failed, running }]) => {
      const idle = done === total ? 'done' : 'waiting';
      const state = failed ? 'failed' : ([...running.values()].at(-1) ?? idle);
      return [name, `${done}/${total}`, state];
    });
    // Lines that wrap or scroll off the screen cannot be redrawn.
    const shown = cells.slice(0, Math.max(1, (stderr.rows || 24) - 3));
    const hidden =
      cells.length > shown.length ? `, ${cells.length - shown.length} more not shown` : '';
    const lines = [...table(shown).split('\n'), formatDuration(Date.now() - this.started) + hidden];
    moveCursor(stderr, 0, -this.linesDrawn);
    clearScreenDown(stderr);
    if (lastingLine) tell(lastingLine);
    tell(lines.map((line) => line.slice(0, (stderr.columns || 80) - 1)).join('\n'));
    this.linesDrawn = lines.length;
  }
}

export async function runWithProgress(
  session: Session,
  plan: Plan,
  specFolder: string,
  { options, signal }: Invocation<{ verbose?: boolean; deleteData?: boolean }>,
): Promise<void> {
  if (plan.steps.length === 0) return;
  const isLive = process.stderr.isTTY && !options.verbose;
  const progress = isLive
    ? new LiveProgress(plan)
    : new LoggedProgress(plan.steps.length, options.verbose);
  try {
    await runPlan(session, plan, {
      signal,
      specFolder,
      deleteData: options.deleteData,
      onEvent: (event) => progress.show(event),
    });
  } finally {
    progress.close();
    if (signal.aborted) tell('The completed steps are kept. Run the same command again to resume.');
  }
}
