/** Plans to adopt a restored machine, a machine that lost its record, or a user's container. */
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
import { readRecordCopy } from '../../machines/container/adopted';
import { WORK_FOLDER } from '../../machines/preparation';
import { writeRecord, type Adopted, type MachineRecord } from '../../machines/record';
import { getConfig, getStatus, updateConfig } from '../../proxmox/guests';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { planCluster } from '../apply';
import type { OperationTarget } from '../operation';
import { canJoin, planContainerAdoption, vacantNodes } from './container';
import { inContainer } from './containerChecks';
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

/** Lists copies of machines that no longer exist, and machines that lost their record. */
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

/** Lists the containers that belong to no cluster, and the spec's nodes that they could become. */
export async function adoptableContainers(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<{ containers: AdoptableGuest[]; machines: string[] }> {
  const discovery = await discoverAll(session, spec, activity);
  const containers = discovery.readings
    .filter(({ guest, ownership }) => guest.type === 'lxc' && ownership.kind === 'foreign')
    .map(({ guest: { vmid, host }, config }) => ({
      name: config.hostname ?? `${vmid}`,
      vmid,
      host,
    }));
  const vacant = vacantNodes(spec, discovery).filter(({ entry }) => entry.settings.type === 'lxc');
  return { containers, machines: vacant.map(({ name }) => name) };
}

function obstacles(
  spec: ClusterSpec,
  name: string,
  reading: Reading,
  state: ClusterState,
): Problem[] {
  const { vmid, host } = reading.guest;
  const original = state.machines.find(({ record }) => record.name === name);
  // Several machines may have lost their records, and the user adopts them one at a time.
  const unverified = state.unverified.filter(({ cause }) => cause !== 'no-record');
  const problems = [
    ...checkVisibility({ ...state, unverified }, spec.proxmox.pool),
    ...checkSameCluster(spec, state.machines, 'change'),
    ...checkPrivileges(onGuest(vmid, spec.proxmox.pool, ['VM.Config.Options']), state.permissions),
  ];
  if (original) {
    const isCopy = reading.ownership.kind === 'copy';
    const remedy = isCopy
      ? 'To use the copy, delete the original in Proxmox first.'
      : 'Add a machine to the spec, and adopt the guest under its name.';
    const message = `${name} still exists, as guest ${original.ref.vmid} on ${original.ref.host}. ${remedy}`;
    problems.push(error(['name'], message));
  }
  const lost = lostMachinesOf(state.lostHosts).find((machine) => machine.name === name);
  if (lost) {
    const message = `${name} was given up with the host ${lost.host}, and can never join again. Copy any data that you need from the guest, then delete it.`;
    problems.push(error(['name'], message));
  }
  if (reading.config.lock) {
    const message = `Guest ${vmid} on ${host} is locked (${reading.config.lock}). Wait for the task that holds the lock to finish.`;
    problems.push(error(['name'], message));
  }
  return problems;
}

function adoptionStep({ guest, config }: Reading, record: MachineRecord): Step {
  return {
    key: { kind: 'adopt', target: record.name },
    title: 'Write its record',
    machine: record.name,

    async run({ session: { client } }, { signal }) {
      const { description, digest } = await getConfig(client, guest, signal);
      if (readOwnership(guest.vmid, description).kind === 'ours') return;
      if (description !== config.description) {
        throw new SlipwayError(
          `The notes of guest ${guest.vmid} changed after the plan was created, so Slipway left the guest alone.`,
          {
            hint: 'Adopt it again.',
          },
        );
      }
      const params = { description: writeRecord(record, description), digest };
      await updateConfig(client, guest, params, { signal });
    },
  };
}

/** A user's container that has a machine's name and MAC looks like one that lost its record. */
async function originOf(
  session: Session,
  reading: Reading,
  activity: Activity,
): Promise<{ wasSetUp: boolean; adopted?: Adopted }> {
  const { guest } = reading;
  if (guest.type !== 'lxc') return { wasSetUp: true };
  const { status } = await getStatus(session.client, guest, activity.signal);
  // `rebuildRecord` will ask the user to start the container.
  if (status !== 'running') return { wasSetUp: true };
  return inContainer(session, reading, activity, async (shell) => ({
    wasSetUp: await shell.exists(WORK_FOLDER),
    adopted: (await readRecordCopy(shell))?.adopted,
  }));
}

function whyNotAdoptable(
  name: string,
  vmid: number,
  state: ClusterState,
  reading?: Reading,
): string {
  if (reading)
    return `Guest ${vmid} on ${reading.guest.host} is not a copy of ${name}: its notes lack that machine's record.`;
  if (state.resources.guests.some((guest) => guest.vmid === vmid && guest.template))
    return `Guest ${vmid} is a template, which cannot run.`;
  return `The Proxmox user or token cannot see a guest ${vmid} on any online host.`;
}

/** Changes nothing. */
export async function planAdoption(
  target: OperationTarget,
  name: string,
  vmid: number,
  activity: Activity,
): Promise<Plan> {
  const { session, spec, specFolder } = target;
  const discovery = await discoverAll(session, spec, activity);
  const state = await stateOf(session.client, spec, discovery, activity.signal);
  const own = state.machines.find(({ record, ref }) => record.name === name && ref.vmid === vmid);
  if (own?.record.adopted && own.record.stage !== 'ready' && canJoin(spec, state))
    return planCluster(session, spec, activity, specFolder, { only: [name] });
  if (own) return refusedPlan(spec.name, []);

  const reading = discovery.readings.find(({ guest }) => guest.vmid === vmid);
  const copied = reading && copiedRecord(reading, spec.name);
  const hasLostRecord = state.unverified.some(({ guest, cause }) => {
    return guest.vmid === vmid && cause === 'no-record';
  });
  const isForeignContainer = reading?.guest.type === 'lxc' && reading.ownership.kind === 'foreign';
  if (!reading || (copied?.name !== name && !hasLostRecord && !isForeignContainer)) {
    const fault = whyNotAdoptable(name, vmid, state, reading);
    return refusedPlan(spec.name, [error(['name'], `${fault} Check the VMID and the name.`)]);
  }
  const problems = obstacles(spec, name, reading, state);
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const origin = hasLostRecord ? await originOf(session, reading, activity) : undefined;
  if (isForeignContainer && !origin?.wasSetUp)
    return planContainerAdoption(target, { name, reading, discovery, state }, activity);

  const job = { session, spec, others: state.machines, activity, adopted: origin?.adopted };
  const record = copied ? { ...copied, vmid } : await rebuildRecord(job, name, reading);
  const { host } = reading.guest;
  const action = copied
    ? `adopt it as ${name}, whose VMID was ${copied.vmid}`
    : `write a new record for ${name} into its notes`;
  const summary = `${guestLabel(record)} on ${host}: ${action}`;
  const plan: Plan = {
    cluster: spec.name,
    problems,
    notes: [
      copied
        ? 'Afterwards, apply the spec to start the machine and repair its settings.'
        : 'The new record assumes that the machine has the settings of its pool. If you changed those settings since the last apply, replace the machine.',
    ],
    machines: [plannedMachine(record, host, 'update')],
    changes: [{ action: 'update', target: name, summary, effect: 'live' }],
    steps: [adoptionStep(reading, record)],
  };
  return finishPlan(session, plan, { spec, state }, activity);
}
