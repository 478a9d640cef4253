/** Installs and removes the backup timer on a control-plane node. */
import { SlipwayError } from '../../support/errors';
import { lastLines } from '../../support/lines';
import { MINUTE } from '../../support/wait';
import type { GuestFile, Shell } from '../shell';
import { calendarOf } from './calendar';
import { backupScript, SCRATCH, SCRIPT, SETTINGS, type BackupScript } from './script';
import { settingsText, type BucketKeys, type TimerSettings } from './settings';

const SERVICE = 'slipway-backup.service';
const TIMER = 'slipway-backup.timer';
const UNITS = '/etc/systemd/system';
const TMPFILES = '/etc/tmpfiles.d/slipway-backup.conf';
const NEW_SETTINGS = `${SETTINGS}.new`;

const SERVICE_UNIT = `[Unit]
Description=Back the cluster up to S3
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
ExecStart=${SCRIPT} due
ExecStopPost=${SCRIPT} clean
TimeoutStartSec=2h
Nice=10
`;

// Persistent= would catch up on a missed run before etcd is up. The script checks if one is due.
function timerUnit(schedule: string): string {
  const times = calendarOf(schedule).map((time) => `OnCalendar=${time}`);
  return `[Unit]
Description=Back the cluster up on its schedule

[Timer]
${times.join('\n')}
OnBootSec=5min
AccuracySec=1s

[Install]
WantedBy=timers.target
`;
}

export function unitFiles(schedule: string): GuestFile[] {
  return [
    { path: `${UNITS}/${SERVICE}`, content: SERVICE_UNIT, mode: '0644' },
    { path: `${UNITS}/${TIMER}`, content: timerUnit(schedule), mode: '0644' },
    // Otherwise, after a power failure, a snapshot would stay on disk until the next run.
    { path: TMPFILES, content: `R! ${SCRATCH}\n`, mode: '0644' },
  ];
}

/** The packages that the script needs, each with a program that shows it is installed. */
export function timerPackages(dumpsPostgres: boolean): Record<string, string> {
  return { age: '/usr/bin/age', ...(dumpsPostgres && { 'postgresql-client': '/usr/bin/pg_dump' }) };
}

/** The packages that the script needs and the machine lacks. */
export async function missingPackages(shell: Shell, { cluster }: TimerSettings): Promise<string[]> {
  const missing: string[] = [];
  for (const [name, path] of Object.entries(timerPackages(cluster.datastore === 'postgres'))) {
    if (!(await shell.exists(path))) missing.push(name);
  }
  return missing;
}

async function checkNewSettings(shell: Shell): Promise<void> {
  const command = [SCRIPT, 'check', NEW_SETTINGS];
  const { exitCode, stderr } = await shell.attempt(command, { timeoutMs: 10 * MINUTE });
  if (exitCode === 0) return;
  await shell.run(['rm', '-f', NEW_SETTINGS]);
  throw new SlipwayError(`${shell.machine} cannot back up with the settings in \`backup\`.`, {
    evidence: lastLines(stderr, 6),
    hint: 'If the machine already had a backup timer, that timer keeps its old settings. Fix the cause, then apply again.',
  });
}

export interface Timer {
  script: BackupScript;
  settings: TimerSettings;
  address: string;
  keys: BucketKeys;
}

/** New settings replace the old only once the bucket has accepted them. */
export async function installTimer(shell: Shell, timer: Timer): Promise<void> {
  const { script, settings, address, keys } = timer;
  const content = settingsText(settings, address, keys);
  await shell.writeFile({ path: SCRIPT, content: backupScript(script), mode: '0700' });
  await shell.writeFile({ path: NEW_SETTINGS, content, mode: '0600' });
  await checkNewSettings(shell);
  await shell.run(['mv', NEW_SETTINGS, SETTINGS]);
  for (const file of unitFiles(settings.schedule)) await shell.writeFile(file);
  await shell.run(['systemctl', 'daemon-reload']);
  await shell.run(['systemctl', 'enable', TIMER]);
  await shell.run(['systemctl', 'restart', TIMER]);
}

/** Keeps the packages, and everything in the bucket. */
export async function removeTimer(shell: Shell): Promise<void> {
  const [timer, service] = [`${UNITS}/${TIMER}`, `${UNITS}/${SERVICE}`];
  if (await shell.exists(timer)) await shell.run(['systemctl', 'disable', '--now', TIMER]);
  if (await shell.exists(service)) await shell.run(['systemctl', 'stop', SERVICE]);
  await shell.run(['rm', '-rf', timer, service, TMPFILES, SETTINGS, NEW_SETTINGS, SCRIPT, SCRATCH]);
  await shell.run(['systemctl', 'daemon-reload']);
}
