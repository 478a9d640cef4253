/** Rebuilds the record of a machine whose notes were overwritten, from the spec and the machine. */
import { distributionCalled } from '../../distributions/registry';
import { withLinks } from '../../engine/connections/guestLinks';
import { assignTo } from '../../engine/model/assignment';
import { featuresOf, wantedRecord } from '../../engine/model/desiredRecord';
import type { ObservedMachine } from '../../engine/model/machines';
import type { Reading } from '../../engine/observe/discovery';
import { askKubernetes, withNodes } from '../../engine/observe/kubernetes';
import { listNodes } from '../../kubernetes/nodes';
import { addressesOf } from '../../machines/access/addresses';
import { readerThroughProxmox, readFirst } from '../../machines/access/fileReaders';
import { readGuest, type GuestDetails } from '../../machines/access/guest';
import type { Session } from '../../machines/access/session';
import type { Adopted, MachineRecord } from '../../machines/record';
import { rootDiskOf } from '../../machines/settings/disk';
import { macOf } from '../../machines/settings/nic';
import { derivedMac } from '../../spec/allocate';
import { runsKubernetes } from '../../spec/defaults';
import { generatedName } from '../../spec/match';
import type { ClusterSpec, Machine } from '../../spec/model';
import { furtherAddresses } from '../../spec/nics';
import type { Activity } from '../../support/activity';
import { describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { findNics, ipv6AddressesOf } from './lostNics';

const HOST_KEY = '/etc/ssh/ssh_host_ed25519_key.pub';

interface Job {
  session: Session;
  spec: ClusterSpec;
  others: ObservedMachine[];
  activity: Activity;
  /** Of a container that Slipway did not make. */
  adopted?: Adopted;
}

function remedyFor({ adopted }: Job): string {
  const restore = 'Put its notes back from a Proxmox backup of the guest';
  return adopted ? `${restore}.` : `${restore}, or delete the guest and apply the spec.`;
}

/** The spec may have no entry left for it, if its pool was made smaller since. */
function machineCalled({ spec, others }: Job, name: string): Machine | undefined {
  const { machines } = assignTo(spec, others);
  const exact = machines.find((machine) => machine.name === name);
  if (exact) return exact;
  const number = Number(name.split('-').at(-1));
  const sibling = machines.find(({ pool }) => name === generatedName(spec.name, pool, number));
  if (!sibling) return undefined;
  const { pool, role, prefix, entry } = sibling;
  const mac = derivedMac(spec.name, name);
  return { name, pool, role, prefix, mac, entry: { ...entry, host: undefined } };
}

function specifiedMachine(job: Job, name: string, { guest, config }: Reading): Machine {
  const machine = machineCalled(job, name);
  if (machine && machine.mac === macOf(config)) return machine;
  const fault = machine ? `it does not have the MAC of ${name}` : `the spec has no such machine`;
  throw new SlipwayError(`Guest ${guest.vmid} on ${guest.host} cannot be ${name}: ${fault}.`, {
    hint: "Check the VMID and the name, and that the spec still has the machine's pool.",
  });
}

/** Read through Proxmox, the key is certain to be this guest's. */
async function readHostKey(job: Job, guest: GuestDetails): Promise<string> {
  const { session, activity } = job;
  try {
    const reader = await readerThroughProxmox(session, guest, activity.signal);
    const key = (await readFirst(reader, [HOST_KEY]))?.text.split(/\s+/).slice(0, 2).join(' ');
    if (key) return key;
    throw new SlipwayError(`It has no ${HOST_KEY}.`);
  } catch (error) {
    throwIfCancelled(activity.signal);
    throw new SlipwayError(`The SSH host key of ${guest.name} cannot be read through Proxmox.`, {
      evidence: describeError(error),
      hint: remedyFor(job),
    });
  }
}

/** The spec gives the lowest free address, which need not be the one that the machine has. */
async function findAddress(
  job: Job,
  guest: GuestDetails,
  record: MachineRecord,
  reported: string[],
): Promise<string> {
  const { session, activity } = job;
  const others = [record.cluster.apiAddress, ...furtherAddresses(record)];
  const candidates = reported.filter((address) => !others.includes(address));
  if (record.address && (candidates.length === 0 || candidates.includes(record.address)))
    candidates.unshift(record.address);
  const [first] = candidates;
  if (!record.ssh && first) return first;
  const faults: string[] = [];
  for (const address of new Set(candidates)) {
    try {
      await withLinks(session, (links) =>
        links.shell({ ...record, address }, activity).run(['true']),
      );
      return address;
    } catch (error) {
      throwIfCancelled(activity.signal);
      faults.push(describeError(error));
    }
  }
  throw new SlipwayError(
    `Slipway cannot log in to ${guest.name}, and so cannot confirm that it made it.`,
    {
      evidence: faults.join('\n') || 'Proxmox knows no address of it.',
      hint: `Use the computer that made the cluster. Otherwise: ${remedyFor(job)}`,
    },
  );
}

async function readFeatures(
  { session, activity }: Job,
  record: MachineRecord,
): Promise<string[] | undefined> {
  const { features } = distributionCalled(record.cluster.distribution);
  return features && withLinks(session, (links) => features.read(links.guest(record, activity)));
}

/** The Node tells whether the machine has joined, and which version it runs. */
async function withMembership(job: Job, adopted: ObservedMachine): Promise<MachineRecord> {
  const { session, others, activity } = job;
  const { record } = adopted;
  if (!runsKubernetes(record.role) || record.cluster.joins) return record;
  const { value: nodes, fault } = await askKubernetes(
    session,
    [...others, adopted],
    activity,
    (api) => listNodes(api, activity.signal),
  );
  const [seen] = withNodes([adopted], nodes);
  if (seen?.node) return seen.record;
  throw new SlipwayError(`Kubernetes does not confirm that ${record.name} is one of its nodes.`, {
    evidence: fault,
    hint: `Start the cluster and try again. Otherwise: ${remedyFor(job)}`,
  });
}

/** Settings that no other machine shows to have been applied are applied by the next run. */
function digestsOf({ others }: Job, wanted: MachineRecord): MachineRecord['digests'] {
  const sibling = others.find(
    ({ record }) => record.pool === wanted.pool && record.stage === 'ready',
  );
  const { distribution, fixed, image, authorizedKeys } = sibling?.record.digests ?? wanted.digests;
  return { ...wanted.digests, distribution, fixed, image, authorizedKeys };
}

export async function rebuildRecord(
  job: Job,
  name: string,
  reading: Reading,
): Promise<MachineRecord> {
  const { session, spec, others, activity } = job;
  const machine = specifiedMachine(job, name, reading);
  const guest = await readGuest(session, reading.guest, activity.signal);
  if (guest.status.status !== 'running') {
    throw new SlipwayError(
      `Guest ${guest.ref.vmid} must be running for its record to be rebuilt.`,
      {
        hint: 'Start it in Proxmox, start the rest of the cluster, and adopt it again.',
      },
    );
  }
  const distribution = distributionCalled(spec.distribution);
  const known = others.map(({ record }) => record);
  const node = known.find(({ role }) => runsKubernetes(role));
  const keepsSecrets = distribution.secrets !== undefined && runsKubernetes(machine.role);
  if (keepsSecrets && !node?.secretsId) {
    throw new SlipwayError(`No other node of ${spec.name} tells which secrets ${name} has.`, {
      hint: remedyFor(job),
    });
  }
  const version = known[0]?.cluster.version ?? spec.version ?? '';
  const cluster = {
    spec,
    version,
    features: others.length > 0 ? featuresOf(spec, distribution, others) : [],
  };
  const { storage = '', sizeGiB } = rootDiskOf(guest.config) ?? {};
  const wanted = wantedRecord(cluster, distribution, machine, { vmid: guest.ref.vmid, storage });
  const vmUser = keepsSecrets ? node?.ssh?.user : spec.ssh.user;
  const user = guest.ref.type === 'lxc' ? 'root' : vmUser;
  const record: MachineRecord = {
    ...wanted,
    stage: 'ready',
    adopted: job.adopted,
    cluster: known[0]?.cluster ?? wanted.cluster,
    settings: {
      ...wanted.settings,
      diskGiB: Math.min(wanted.settings.diskGiB, sizeGiB ?? Infinity),
    },
    digests: digestsOf(job, wanted),
    secretsId: keepsSecrets ? node?.secretsId : undefined,
    kubeletVersion: keepsSecrets ? node?.kubeletVersion : undefined,
    ssh: user ? { user, hostKey: await readHostKey(job, guest) } : undefined,
  };
  const reported = await addressesOf(session, guest, activity.signal);
  const ipv6 = await ipv6AddressesOf(session.client, spec, machine, guest, activity.signal);
  Object.assign(record, findNics(spec, machine, guest, [...reported, ...ipv6]));
  record.address = await findAddress(job, guest, record, reported);
  if (others.length === 0 && record.role === 'control-plane')
    record.cluster.features = await readFeatures(job, record);
  const { ref, config } = guest;
  return withMembership(job, { ref, config, record, running: true, isReplaced: false });
}
