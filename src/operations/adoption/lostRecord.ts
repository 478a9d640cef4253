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
  /** Set for a container that Slipway did not create. */
  adopted?: Adopted;
}

function remedyFor({ adopted }: Job): string {
  const restore = "Restore the guest's notes from a Proxmox backup";
  return adopted ? `${restore}.` : `${restore}, or delete the guest and apply the spec.`;
}

/** The spec may no longer list the machine, if its pool has been scaled down. */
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

/** Reading the key through Proxmox guarantees that it belongs to this guest. */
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

/** The spec assigns the lowest free address, which may differ from the machine's actual one. */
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
    `Slipway cannot log in to ${guest.name}, so it cannot confirm that it created this guest.`,
    {
      evidence: faults.join('\n') || 'Proxmox reports no address for the guest.',
      hint: `Use the computer that created the cluster. Otherwise: ${remedyFor(job)}`,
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

/** The Node shows whether the machine has joined, and which version it runs. */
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

/** Copies the digests of another machine in the pool, so the next run applies pending changes. */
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
      `Guest ${guest.ref.vmid} must be running before Slipway can rebuild its record.`,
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
    throw new SlipwayError(
      `Slipway cannot identify the secrets of ${name}, because no other node of ${spec.name} has them in its record.`,
      {
        hint: remedyFor(job),
      },
    );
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
