import type { System } from '../system';
import { announceEnd, announceStage, detailedLog, logWarning, outputLog } from './output';
import { type StageName, type StageReport, stageNames, type StatusFile } from './status';

const dataFolder = '/var/lib/cloud/data';
const bootFinishedFile = '/var/lib/cloud/instance/boot-finished';

function emptyReport(): StageReport {
  return { errors: [], finished: null, recoverable_errors: {}, start: null };
}

/** Reports the progress of one cloud-init run in its logs, status.json and result.json. */
export class Progress {
  private readonly status: StatusFile;
  private report = emptyReport();

  constructor(
    private readonly system: System,
    datasource: string,
  ) {
    const { files } = system;
    this.status = {
      datasource,
      init: emptyReport(),
      'init-local': emptyReport(),
      'modules-config': emptyReport(),
      'modules-final': emptyReport(),
      stage: null,
    };
    for (const log of [outputLog, detailedLog]) {
      files.put(log, files.readOptional(log) ?? '', { mode: 0o640 });
    }
    files.remove(`${dataFolder}/result.json`);
    files.remove(bootFinishedFile);
  }

  enter(stage: StageName): void {
    this.report.finished = this.now();
    this.report = this.status[stage];
    this.report.start = this.now();
    this.status.stage = stage;
    announceStage(this.system, stage.replace('modules-', 'modules:'));
    this.publish('status.json', this.status);
  }

  warn(source: string, message: string): void {
    (this.report.recoverable_errors.WARNING ??= []).push(message);
    logWarning(this.system, source, message);
  }

  fail(error: string): void {
    this.report.errors.push(error);
  }

  finish(): void {
    const { datasource } = this.status;
    const errors = stageNames.flatMap((stage) => this.status[stage].errors);
    announceEnd(this.system, datasource);
    this.report.finished = this.now();
    this.system.files.put(bootFinishedFile, `${this.now()}\n`);
    this.publish('status.json', { ...this.status, stage: null });
    this.publish('result.json', { datasource, errors });
  }

  private now(): number {
    return Number(this.system.uptimeSeconds.toFixed(2));
  }

  /** The path under /run is a symlink, which exists only after this boot's first write. */
  private publish(name: string, content: object): void {
    const { files } = this.system;
    files.put(`${dataFolder}/${name}`, `${JSON.stringify({ v1: content }, undefined, 1)}\n`);
    files.makeFolders('/run/cloud-init');
    files.remove(`/run/cloud-init/${name}`);
    files.link(`${dataFolder}/${name}`, `/run/cloud-init/${name}`);
  }
}
