/** Gathers evidence of a failure from the machine and Proxmox. Skips whatever cannot be read. */
import { distributionCalled } from '../../../distributions/registry';
import { unitsOf } from '../../../distributions/units';
import type { Session } from '../../../machines/access/session';
import { PREPARE_LOG } from '../../../machines/container/system';
import { PREPARED_MARKER } from '../../../machines/preparation';
import { HostKeyMismatchError, SshAuthenticationError } from '../../../net/ssh';
import { getStatus } from '../../../proxmox/guests';
import { listRecentTasks } from '../../../proxmox/taskHistory';
import { readTaskLog } from '../../../proxmox/tasks';
import { quietActivity } from '../../../support/activity';
import { messageOf } from '../../../support/errors';
import { lastLines } from '../../../support/lines';
import { SECOND, sleep } from '../../../support/wait';
import type { GuestLinks } from '../../connections/guestLinks';
import { SerialRoute } from '../../../machines/access/serialRoute';
import { Transcript } from '../../../machines/access/transcript';
import type { ObservedMachine } from '../../model/machines';
import type { Facts } from './causes';

export interface Evidence extends Omit<Facts, 'text' | 'isLocal'> {
  /** `isPast` marks the log of something that has succeeded since. */
  logs: { title: string; text: string; isPast?: boolean }[];
}

export interface Inquiry {
  session: Session;
  links: GuestLinks;
  machine: ObservedMachine;
  signal: AbortSignal;
}

const LINES = 10;
const ANSWER_MS = 10 * SECOND;
const LISTENING_MS = 3 * SECOND;
const CLOUD_INIT_LOG = '/var/log/cloud-init-output.log';

function logOf(title: string, text = ''): Evidence['logs'] {
  const isEmpty = ['', '-- No entries --'].includes(text.trim());
  return isEmpty ? [] : [{ title, text: lastLines(text, LINES) }];
}

/** The last task, if it failed or if it may be why the machine is off. */
async function lastTask(
  { session, machine, signal }: Inquiry,
  state: string,
): Promise<Evidence['logs']> {
  const [task] = await listRecentTasks(session.client, machine.ref, signal);
  if (!task || (task.state !== 'failed' && state === 'running')) return [];
  const log = await readTaskLog(session.client, task, 0, signal);
  return logOf(`The machine's last task in Proxmox, ${task.type} by ${task.user}`, log.join('\n'));
}

async function overSsh({ links, machine: { record, ref }, signal }: Inquiry): Promise<Evidence> {
  const shell = links.shell(record, quietActivity(signal));
  await shell.attempt(['true']);
  const read = (...command: string[]): Promise<string | undefined> =>
    shell.attempt(command).then(
      ({ exitCode, stdout }) => (exitCode === 0 ? stdout : undefined),
      () => undefined,
    );
  const isVm = ref.type === 'qemu';
  const bootLog = isVm ? CLOUD_INIT_LOG : PREPARE_LOG;
  const units = unitsOf(record);
  const [routes, neighbours, disks, prepared, firstBoot, kernel, ...journals] = await Promise.all([
    read('ip', 'route'),
    read('ip', 'neigh'),
    read('df', '-P', '/', '/var/lib'),
    read('test', '-e', PREPARED_MARKER),
    record.stage === 'created' ? read('tail', '-n', String(LINES), bootLog) : undefined,
    // What a VM's kernel printed on the console. A container would show its host's.
    isVm ? read('dmesg', '--level=emerg,alert,crit,err') : undefined,
    ...units.map((unit) => read('journalctl', '--no-pager', '-n', String(LINES), '-u', unit)),
  ]);
  const logs = [
    ...logOf(bootLog, firstBoot).map((log) => ({ ...log, isPast: prepared !== undefined })),
    ...units.flatMap((unit, index) => logOf(`journalctl -u ${unit}`, journals[index])),
    ...logOf('Kernel errors', kernel),
  ];
  return { routes, neighbours, disks, logs };
}

async function fromInside(inquiry: Inquiry): Promise<Evidence> {
  const { links, machine, signal } = inquiry;
  const { record } = machine;
  const bootLog = distributionCalled(record.cluster.distribution).bootLog;
  if (!bootLog || record.role === 'balancer' || record.role === 'database') return overSsh(inquiry);
  const activity = quietActivity(signal);
  const lines = await bootLog.read(links.guest(record, activity), activity);
  const { logs, ...facts } = record.ssh ? await overSsh(inquiry) : { logs: [] };
  return { ...facts, logs: [...logOf('Boot log', lines.join('\n')), ...logs] };
}

/** A serial port keeps no history, so this captures only what the machine prints now. */
async function listenToConsole({ session, machine, signal }: Inquiry): Promise<Evidence['logs']> {
  const heard: string[] = [];
  const serial = new SerialRoute(
    session,
    machine.ref,
    new Transcript((line) => heard.push(line), /(.*)/),
    signal,
  );
  try {
    if (await serial.listen(() => {})) await sleep(LISTENING_MS, signal);
  } finally {
    serial.close();
  }
  return logOf('Serial console', heard.join('\n'));
}

async function fromGuest(inquiry: Inquiry): Promise<Evidence> {
  const signal = AbortSignal.any([inquiry.signal, AbortSignal.timeout(ANSWER_MS)]);
  try {
    return await fromInside({ ...inquiry, signal });
  } catch (error) {
    if (error instanceof HostKeyMismatchError)
      return { hasOtherHostKey: true, logs: logOf('SSH', messageOf(error)) };
    if (error instanceof SshAuthenticationError) return { logs: [] };
    return { logs: await listenToConsole(inquiry).catch(() => []) };
  }
}

export async function gatherEvidence(inquiry: Inquiry): Promise<Evidence> {
  const { session, machine, signal } = inquiry;
  const { status, runState: state = status } = await getStatus(session.client, machine.ref, signal);
  const [task, inside] = await Promise.all([
    lastTask(inquiry, state).catch(() => []),
    state === 'running' ? fromGuest(inquiry) : { logs: [] },
  ]);
  return { ...inside, state, logs: [...task, ...inside.logs] };
}
