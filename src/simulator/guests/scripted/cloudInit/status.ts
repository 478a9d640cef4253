import type { Files } from '../files';
import { parseFlags } from '../shell/flags';
import { notSimulated, type Program, withSubcommands } from '../shell/process';
import { runSingle } from './single';

export const cloudInitVersion = '25.1.4';
export const disabledMarker = '/etc/cloud/cloud-init.disabled';
export const stageNames = ['init-local', 'init', 'modules-config', 'modules-final'] as const;

export type StageName = (typeof stageNames)[number];

export interface StageReport {
  errors: string[];
  finished: number | null;
  recoverable_errors: { WARNING?: string[] };
  start: number | null;
}

/** The contents of status.json under `v1`. */
export interface StatusFile extends Record<StageName, StageReport> {
  datasource: string;
  stage: StageName | null;
}

function readStatus(files: Files): StatusFile | undefined {
  const text = files.readOptional('/run/cloud-init/status.json');
  return text === undefined ? undefined : (JSON.parse(text) as { v1: StatusFile }).v1;
}

/** Exits with 1 after an error, and with 2 if there were only warnings. */
const showStatus: Program = async (args, { system, files, stdout }) => {
  const flags = parseFlags(args, ['w|wait', 'format=']);
  const format = flags.value('format') ?? 'tabular';
  if (!['json', 'tabular'].includes(format)) throw notSimulated(`the format '${format}'`);
  if (flags.has('wait')) await system.booted;

  const file = readStatus(files);
  const stages = file ? stageNames.map((name) => file[name]) : [];
  const errors = stages.flatMap((stage) => stage.errors);
  const warnings = stages.flatMap((stage) => stage.recoverable_errors.WARNING ?? []);
  const isDisabled = !file || files.exists(disabledMarker);
  const progress = file?.stage ? 'running' : 'done';

  let [status, extendedStatus, exitCode] = [progress, progress, 0];
  if (isDisabled) [status, extendedStatus] = ['disabled', 'disabled'];
  else if (errors.length > 0)
    [status, extendedStatus, exitCode] = ['error', `error - ${progress}`, 1];
  else if (warnings.length > 0) [extendedStatus, exitCode] = [`degraded ${progress}`, 2];
  const report = {
    ...file,
    boot_status_code: isDisabled ? 'disabled-by-marker-file' : 'enabled-by-generator',
    datasource: /^DataSource(\w+)/.exec(file?.datasource ?? '')?.[1]?.toLowerCase() ?? '',
    detail: file?.datasource ?? '',
    errors,
    extended_status: extendedStatus,
    recoverable_errors: warnings.length > 0 ? { WARNING: warnings } : {},
    status,
  };
  stdout(format === 'json' ? `${JSON.stringify(report, undefined, 2)}\n` : `status: ${status}\n`);
  return exitCode;
};

export const cloudInit = withSubcommands({
  status: showStatus,
  single: runSingle,
  '--version': (_args, { stdout }) => stdout(`/usr/bin/cloud-init ${cloudInitVersion}\n`),
});
