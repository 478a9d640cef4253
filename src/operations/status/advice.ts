/** What the rows of a status mean for the cluster, and what to do about it. */
import { checkNotRestoring } from '../../engine/checks/restore';
import { foreignMembers, type ForeignNode } from '../../engine/model/foreign';
import type { ObservedMachine } from '../../engine/model/machines';
import { drainedHosts, isHeld } from '../../engine/model/hostMaintenance';
import { listInWords } from '../../support/format';
import { lacksCni, type MachineStatus } from './machines';
import { asNotes, type Note, type Remedy } from './notes';

function namesOf(rows: MachineStatus[]): string {
  return `${listInWords(rows.map(({ name }) => name))} ${rows.length === 1 ? 'is' : 'are'}`;
}

function quorumAdvice(
  machines: ObservedMachine[],
  statuses: MachineStatus[],
  foreignNodes?: ForeignNode[],
): string[] {
  const { datastore, joins } = machines[0]?.record.cluster ?? {};
  const joined = machines.filter(({ record }) => record.stage !== 'created');
  const members = new Set(
    joined.flatMap(
      ({ record: { name, role, peers } }) => peers ?? (role === 'control-plane' ? name : []),
    ),
  );
  const down = statuses.filter(({ name, status, node }) => {
    return (
      members.has(name) &&
      (status === 'stopped' ||
        status === 'missing' ||
        node === 'absent' ||
        (status === 'unknown' && node === 'NotReady'))
    );
  });
  const foreign = foreignMembers(foreignNodes);
  const total = members.size + foreign.members;
  const working = members.size - down.length + foreign.working;
  const margin = working - (Math.floor(total / 2) + 1);
  const isUnknown = joins !== undefined && !foreignNodes;
  if (datastore || isUnknown || working === total || working === 0 || margin > 0) return [];
  const count = `${working} of ${total} control-plane nodes`;
  if (margin < 0) return [`etcd has lost quorum: it has only ${count}.`];
  return [`etcd has ${count}, so it will lose quorum if one more fails.`];
}

function maintenanceAdvice(machines: ObservedMachine[]): string[] {
  return drainedHosts(machines).map((host) => {
    const states = machines.flatMap(({ record: { name, maintenance }, ref, running }) => {
      if (ref.host !== host) return maintenance?.host === host ? `${name} is on ${ref.host}` : [];
      return running ? `${name} is still running there` : `${name} is stopped`;
    });
    const isDone = !machines.some(({ ref, running }) => ref.host === host && running);
    const remedy = isDone
      ? 'Run `slipway host restore` to undo the drain'
      : 'Run `slipway host drain` or `slipway host restore`';
    return `${host} is ${isDone ? '' : 'partly '}drained: ${listInWords(states)}. ${remedy}.`;
  });
}

export function adviceOn(
  machines: ObservedMachine[],
  statuses: MachineStatus[],
  foreignNodes?: ForeignNode[],
): Note[] {
  const restoring = checkNotRestoring(machines[0]?.record.cluster.name ?? '', machines);
  if (restoring.length > 0) return asNotes(restoring.map(({ message }) => message));
  const having = (wanted: Partial<MachineStatus>): MachineStatus[] =>
    statuses.filter(
      ({ status, node }) => status === wanted.status && node === (wanted.node ?? node),
    );
  const advise = (rows: MachineStatus[], text: string, remedy: Remedy): Note[] => {
    const only = rows.map(({ name }) => name);
    return rows.length > 0 ? [{ text: `${namesOf(rows)} ${text}`, remedy, only }] : [];
  };
  const isUnfinished = ({ name }: MachineStatus): boolean =>
    machines.some(({ record }) => record.name === name && record.stage === 'created');
  const finished = (rows: MachineStatus[]): MachineStatus[] =>
    rows.filter((row) => !isUnfinished(row));
  const paused = statuses.filter(({ name }) =>
    machines.some(({ record, isPaused }) => record.name === name && isPaused),
  );
  const notReady = finished(having({ status: 'running', node: 'NotReady' })).filter(
    (row) => !paused.includes(row),
  );
  const held = machines.filter(isHeld).map(({ record }) => record.name);
  return [
    ...asNotes(maintenanceAdvice(machines), 'restore-host'),
    ...advise(
      having({ status: 'missing' }),
      'missing from Proxmox. Apply the spec to repair the cluster.',
      'apply',
    ),
    ...advise(
      statuses.filter(isUnfinished),
      'not set up yet. Apply the spec to finish the setup.',
      'apply',
    ),
    ...advise(
      finished(having({ status: 'stopped' })).filter(({ name }) => !held.includes(name)),
      'stopped. Use Start Cluster or `slipway start`.',
      'start',
    ),
    ...advise(finished(paused), 'paused. Use Start Cluster or `slipway start`.', 'start'),
    ...advise(
      finished(having({ status: 'running', node: 'absent' })),
      'running without a Node in Kubernetes. Run a plan to see how Slipway would repair that.',
      'apply',
    ),
    ...(machines.some(lacksCni)
      ? asNotes(['With `cni: none`, nodes are NotReady until you install a CNI.'])
      : advise(notReady, 'NotReady. `kubectl describe node` shows why.', 'restart')),
    ...asNotes(quorumAdvice(machines, statuses, foreignNodes)),
  ];
}
