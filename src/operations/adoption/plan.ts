/** Takes back a machine that was restored under another VMID, or whose notes were overwritten. */
import { readOwnership } from '../../distributions/ownership';
import { checkSameCluster } from '../../engine/checks/sameCluster';
import { checkVisibility } from '../../engine/checks/visibility';
import { lostMachinesOf } from '../../engine/model/lostHosts';
import { guestLabel, plannedMachine } from '../../engine/model/machines';
import { refusedPlan, type Plan, type Step } from '../../engine/model/plan';
import { checkPrivileges, onGuest } from '../../engine/model/privileges';
import { startDiscovery, stateOf, type ClusterState } from '../../engine/observe/clusterState';
import type { Discovery, Reading } from '../../engine/observe/discovery';
import { finishPlan } from '../../engine/planner/finish';
import { error, hasErrors } from '../../engine/problems';
import type { Session } from '../../machines/access/session';
import { writeRecord, type MachineRecord } from '../../machines/record';
import { getConfig, updateConfig } from '../../proxmox/guests';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { rebuildRecord } from './lostRecord';

export interface AdoptableGuest {
  name: string;
  vmid: number;
  host: string;
}

function copiedRecord({ ownership }: Reading, cluster: string): MachineRecord | undefined {
  const isCopy = ownership.kind === 'copy' && ownership.record.cluster.name === cluster;
  return isCopy ? ownership.record : undefined;
}

async function discoverAll(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<Discovery> {
  const discovery = await startDiscovery(session, identityOf(spec), activity);
  await discovery.readAll();
  return discovery;
}

/** The copies of machines that Proxmox no longer has, and the machines that lost their record. */
export async function adoptableGuests(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<AdoptableGuest[]> {
  const { readings, machines, unverified } = await discoverAll(session, spec, activity);
  return readings.flatMap((reading) => {
    const lost = unverified.find(
      ({ guest, cause }) => guest.vmid === reading.guest.vmid && cause === 'no-record',
    );
    const name = copiedRecord(reading, spec.name)?.name ?? lost?.guest.name;
    if (!name || machines.some(({ record }) => record.name === name)) return [];
    return { name, vmid: reading.guest.vmid, host: reading.guest.host };
  });
}

function obstacles(
  spec: ClusterSpec,
  name: string,
  reading: Reading,
  state: ClusterState,
): Problem[] {
  const { vmid, host } = reading.guest;
  const original = state.machines.find(({ record }) => record.name === name);
  // Several machines may have lost their records, and each is adopted in its turn.
  const unverified = state.unverified.filter(({ cause }) => cause !== 'no-record');
  const problems = [
    ...checkVisibility({ ...state, unverified }, spec.proxmox.pool),
    ...checkSameCluster(spec, state.machines, 'change'),
    ...checkPrivileges(onGuest(vmid, spec.proxmox.pool, ['VM.Config.Options']), state.permissions),
  ];
  if (original) {
    const message = `${name} still exists, as guest ${original.ref.vmid} on ${original.ref.host}. To use the copy, delete that one in Proxmox first.`;
    problems.push(error(['name'], message));
  }
  const lost = lostMachinesOf(state.lostHosts).find((machine) => machine.name === name);
  if (lost) {
    const message = `${name} was given up with the host ${lost.host}, and can never join again. Copy from that guest what you need, and delete it.`;
    problems.push(error(['name'], message));
  }
  if (reading.config.lock) {
    const message = `Guest ${vmid} on ${host} is locked (${reading.config.lock}). Wait for that task to end.`;
    problems.push(error(['name'], message));
  }
  return problems;
}

function adoptionStep({ guest, config }: Reading, record: MachineRecord): Step {
  return {
    key: { kind: 'adopt', target: record.name },
    title: 'Make it ours again',
    machine: record.name,

    async run({ session: { client } }, { signal }) {
      const { description, digest } = await getConfig(client, guest, signal);
      if (readOwnership(guest.vmid, description).kind === 'ours') return;
      if (description !== config.description) {
        throw new SlipwayError(`The notes of guest ${guest.vmid} changed, so it was left alone.`, {
          hint: 'Adopt it again.',
        });
      }
      const params = { description: writeRecord(record, description), digest };
      await updateConfig(client, guest, params, { signal });
    },
  };
}

/** Changes nothing. */
export async function planAdoption(
  session: Session,
  spec: ClusterSpec,
  name: string,
  vmid: number,
  activity: Activity,
): Promise<Plan> {
  const discovery = await discoverAll(session, spec, activity);
  const state = await stateOf(session.client, spec, discovery, activity.signal);
  if (state.machines.some(({ record, ref }) => record.name === name && ref.vmid === vmid))
    return refusedPlan(spec.name, []);

  const reading = discovery.readings.find(({ guest }) => guest.vmid === vmid);
  const copied = reading && copiedRecord(reading, spec.name);
  const hasLostRecord = state.unverified.some(({ guest, cause }) => {
    return guest.vmid === vmid && cause === 'no-record';
  });
  if (!reading || (copied?.name !== name && !hasLostRecord)) {
    const fault = reading
      ? `Guest ${vmid} on ${reading.guest.host} is not a copy of ${name}: its notes lack that machine's record.`
      : `This login sees no guest ${vmid} on a host that is online.`;
    return refusedPlan(spec.name, [error(['name'], `${fault} Check the VMID and the name.`)]);
  }
  const problems = obstacles(spec, name, reading, state);
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const job = { session, spec, others: state.machines, activity };
  const record = copied ? { ...copied, vmid } : await rebuildRecord(job, name, reading);
  const { host } = reading.guest;
  const action = copied
    ? `take it for ${name}, which was ${copied.vmid}`
    : `write a new record for ${name} into its notes`;
  const summary = `${guestLabel(record)} on ${host}: ${action}`;
  const plan: Plan = {
    cluster: spec.name,
    problems,
    notes: [
      copied
        ? 'Then apply the spec, which starts the machine and repairs its settings.'
        : 'The new record says that the machine has the settings of its pool. If you changed those since the last apply, replace the machine.',
    ],
    machines: [plannedMachine(record, host, 'update')],
    changes: [{ action: 'update', target: name, summary, effect: 'live' }],
    steps: [adoptionStep(reading, record)],
  };
  return finishPlan(session, plan, { spec, state }, activity);
}
