import { once, setMaxListeners } from 'node:events';
import { posix } from 'node:path';
import { execute } from './shell/execute';
import { linesOf, type Process, ProgramError } from './shell/process';
import type { System } from './system';
import { findUnitFile, UnitFile } from './unitFiles';

export const enabledUnitsFolder = '/etc/systemd/system/multi-user.target.wants';
// Keeps a failing service from spinning when the modelled delays are removed.
const shortestRetryMs = 50;
const journalLines = 500;

export interface Unit {
  state: 'inactive' | 'activating' | 'active' | 'failed';
  restarts: number;
  journal: string[];
  /** Set by a daemon that can reload its config while it runs. */
  reload?: () => void;
  job?: { stop: AbortController; firstTry: Promise<boolean> };
}

/** Calls `retry` after `seconds` of simulated time, unless the process has been killed by then. */
export function retryLater(process: Process, seconds: number, retry: () => void): void {
  const pause = Math.max(shortestRetryMs, seconds * 1000 * process.system.world.clock.timeScale);
  setTimeout(() => process.lifetime.aborted || retry(), pause).unref();
}

/**
 * Runs the services that the unit files on the disk describe.
 * Unit names end in `.service`. Timers never fire.
 */
export class Systemd {
  private readonly units = new Map<string, Unit>();

  constructor(private readonly system: System) {}

  unit(name: string): Unit {
    const unit = this.units.get(name) ?? { state: 'inactive', restarts: 0, journal: [] };
    this.units.set(name, unit);
    return unit;
  }

  isActive(name: string): boolean {
    return this.units.get(name)?.state === 'active';
  }

  fileOf(name: string): string | undefined {
    return findUnitFile(this.system.files, name);
  }

  enable(name: string): void {
    const link = `${enabledUnitsFolder}/${name}`;
    const file = new UnitFile(this.system.files, name);
    if (!file.value('WantedBy')) return;
    this.system.files.remove(link);
    this.system.files.link(file.path, link);
  }

  /** Resolves to whether the first attempt succeeded. */
  start(name: string): Promise<boolean> {
    const unit = this.unit(name);
    if (unit.job && ['active', 'activating'].includes(unit.state)) {
      return unit.state === 'active' ? Promise.resolve(true) : unit.job.firstTry;
    }
    if (!new UnitFile(this.system.files, name).meetsConditions) return Promise.resolve(true);
    this.stop(name);
    unit.restarts = 0;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const stopped = once(stop.signal, 'abort').then(() => false);
    unit.job = { stop, firstTry: Promise.race([this.attempt(name, stop.signal), stopped]) };
    return unit.job.firstTry;
  }

  /** Starts oneshot units first. The ordering that units declare is not simulated. */
  async startEnabled(): Promise<void> {
    const { files } = this.system;
    const links = files.list(enabledUnitsFolder).filter((link) => files.exists(link));
    const names = links.map((link) => posix.basename(link));
    const jobs = names.filter((name) => new UnitFile(files, name).value('Type') === 'oneshot');
    for (const name of jobs) await this.start(name);
    for (const name of names) if (!jobs.includes(name)) void this.start(name);
  }

  stop(name: string): void {
    const unit = this.unit(name);
    unit.job?.stop.abort();
    unit.job = undefined;
    unit.reload = undefined;
    unit.state = 'inactive';
  }

  stopAll(): void {
    for (const name of this.units.keys()) this.stop(name);
  }

  /** Resolves to the exit status of the first command that failed, or to 0. */
  private async runCommands(file: UnitFile, unit: Unit, process: Process): Promise<number> {
    const env = file.environment();
    const files = process.files.as(
      file.value('DynamicUser') ? 'nobody' : (file.value('User') ?? 'root'),
    );
    for (const name of file.values('RuntimeDirectory')) {
      const mode = parseInt(file.value('RuntimeDirectoryMode') ?? '0755', 8);
      process.files.makeFolders(`/run/${name}`);
      process.files.setAttributes(`/run/${name}`, { mode, owner: files.user });
    }
    for (const { argv, mayFail } of file.commands(env)) {
      const log = (data: string | Buffer): void =>
        this.log(unit, posix.basename(argv[0] ?? ''), data);
      const own = { files, env, stdout: log, stderr: log, service: unit };
      const status = await execute(argv, { ...process, ...own });
      if (status !== 0 && !mayFail) return status;
    }
    return 0;
  }

  private async attempt(name: string, lifetime: AbortSignal): Promise<boolean> {
    const unit = this.unit(name);
    const file = new UnitFile(this.system.files, name);
    const title = `${name} - ${file.value('Description')}`;
    const process = { ...this.system.process(), lifetime };

    unit.state = 'activating';
    this.log(unit, 'systemd', `Starting ${title}...`);
    const status = await this.runCommands(file, unit, process).catch((error: unknown) => {
      if (!(error instanceof ProgramError)) throw error;
      this.log(unit, 'systemd', `${name}: ${error.message}`);
      return error.exitCode;
    });
    if (lifetime.aborted) return false;
    if (status === 0) {
      const isOver = file.value('Type') === 'oneshot' && !file.value('RemainAfterExit');
      unit.state = isOver ? 'inactive' : 'active';
      this.log(unit, 'systemd', `Started ${title}.`);
      return true;
    }

    const exit = `${name}: Main process exited, code=exited, status=${status}/FAILURE`;
    this.log(unit, 'systemd', exit);
    if (!['always', 'on-failure'].includes(file.value('Restart') ?? '')) unit.state = 'failed';
    else {
      retryLater(process, parseFloat(file.value('RestartSec') ?? '0.1'), () => {
        unit.restarts++;
        if (this.fileOf(name)) void this.attempt(name, lifetime);
      });
    }
    return false;
  }

  private log({ journal }: Unit, program: string, data: string | Buffer): void {
    const [, day, month, , time] = new Date().toUTCString().split(' ');
    const prefix = `${month} ${day} ${time} ${this.system.hostname} ${program}: `;
    journal.push(...linesOf(data).map((line) => prefix + line));
    journal.splice(0, journal.length - journalLines);
  }
}
