import { durations, type DurationName } from './durations';

/** Waits for the modelled durations. Time scale 1 is realistic; 0 removes the delays. */
export class Clock {
  private readonly timers = new Set<NodeJS.Timeout>();
  private closed = false;

  constructor(readonly timeScale: number) {}

  milliseconds(name: DurationName): number {
    return durations[name] * this.timeScale;
  }

  /** Never settles once the clock is closed, so that work in progress simply stops there. */
  wait(name: DurationName, milliseconds = this.milliseconds(name)): Promise<void> {
    return new Promise((resolve) => {
      if (this.closed) return;
      if (milliseconds === 0) {
        setImmediate(() => {
          if (!this.closed) resolve();
        });
        return;
      }
      const timer = setTimeout(() => {
        this.timers.delete(timer);
        resolve();
      }, milliseconds);
      this.timers.add(timer);
    });
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.timers.clear();
  }
}
