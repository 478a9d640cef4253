/** Adopts a user's container as a node. Once it has a record, an ordinary apply sets it up. */
import { distributionCalled } from '../../distributions/registry';
import { checkAddresses, checkClaim } from '../../engine/checks/addresses';
import { checkOffline } from '../../engine/checks/offline';
import { NOT_ISOLATED } from '../../engine/checks/risks';
import { checkSameCluster } from '../../engine/checks/sameCluster';
import { assignTo, isInitialized } from '../../engine/model/assignment';
import { featuresOf, wantedRecord } from '../../engine/model/desiredRecord';
import { plannedMachine } from '../../engine/model/machines';
import { refusedPlan, type Plan } from '../../engine/model/plan';
import { checkPrivileges, onGuest } from '../../engine/model/privileges';
import { guestHolders, specHolders } from '../../engine/observe/addresses';
import type { ClusterState } from '../../engine/observe/clusterState';
import type { Discovery, Reading } from '../../engine/observe/discovery';
import { probeHostSsh } from '../../engine/observe/hosts';
import { observePreconditions } from '../../engine/observe/preconditions';
import { resolveVersion } from '../../engine/observe/releases';
import { finishPlan } from '../../engine/planner/finish';
import { error, hasErrors, offering, problemsWith, warning } from '../../engine/problems';
import { ADOPTION_PRIVILEGES, adoptedFrom } from '../../machines/container/adopted';
import { revocationsOf } from '../../machines/keyRecord';
import { addressOf, writeRecord, type MachineRecord } from '../../machines/record';
import { rootDiskOf } from '../../machines/settings/disk';
import { macOf } from '../../machines/settings/nic';
import { parseProperties } from '../../proxmox/properties';
import { canonicalAddress, isIpv4, isIpv6, withoutPrefix } from '../../spec/addresses';
import { isInSubnet } from '../../spec/assignNics';
import { runsKubernetes } from '../../spec/defaults';
import type { AddressRange, ClusterSpec, Machine, Problem } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import { nodeAddresses } from '../../spec/nics';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { planCluster } from '../apply';
import type { OperationTarget } from '../operation';
import { checkFit, checkState, checkSystem, labelOf } from './containerChecks';
import { adoptionWork, asAdopted, withAdoption, type Adoption } from './containerWork';

// Proxmox allows 8 KiB of notes, and a record grows as the node gets more settings.
const MOST_NOTES = 5 * 1024;

export interface Candidate {
  name: string;
  reading: Reading;
  discovery: Discovery;
  state: ClusterState;
}

/** The nodes of the spec that do not exist yet. */
export function vacantNodes(spec: ClusterSpec, discovery: Discovery): Machine[] {
  const { machines } = assignTo(spec, discovery.machines, discovery);
  return machines.filter(({ existingName, role }) => !existingName && runsKubernetes(role));
}

/** If the spec's entry sets no address or MAC, the container keeps its own. */
function inPlaceOf(spec: ClusterSpec, machine: Machine, { config }: Reading): Machine {
  const { entry } = machine;
  const { ip = '', ip6 = '' } = parseProperties(config.net0 ?? '');
  const network = networkOf(spec, entry.settings);
  const ifIn = (range: AddressRange | undefined, cidr: string): string | undefined => {
    const own = withoutPrefix(cidr);
    return (isIpv4(own) || isIpv6(own)) && isInSubnet(own, range)
      ? canonicalAddress(own)
      : undefined;
  };
  const range6 = network.ipv6?.addresses;
  const own6 = ifIn(range6, ip6);
  return {
    ...machine,
    address: entry.address ?? ifIn(network.addresses, ip) ?? machine.address,
    ipv6: own6 ? `${own6}/${range6?.prefix}` : machine.ipv6,
    mac: entry.mac ?? macOf(config) ?? machine.mac,
  };
}

async function recordFor(
  { session, spec }: OperationTarget,
  machine: Machine,
  { reading: { guest, config }, state: { machines, lostHosts } }: Candidate,
  { signal }: Activity,
): Promise<MachineRecord> {
  const distribution = distributionCalled(spec.distribution);
  const download = session.downloader(spec, signal);
  const version = await resolveVersion(spec, distribution, machines, download);
  const cluster = { spec, version, features: featuresOf(spec, distribution, machines) };
  const place = { vmid: guest.vmid, storage: rootDiskOf(config)?.storage ?? '' };
  return {
    ...wantedRecord(cluster, distribution, machine, place),
    adopted: adoptedFrom(config),
    hardware: { rootfs: 0, net0: 0 },
    sshKeys: { installed: [], revoked: revocationsOf(machines) },
    lostHosts,
  };
}

function checkPlace(
  spec: ClusterSpec,
  { machine, record }: Adoption,
  { reading, discovery, state }: Candidate,
): Problem[] {
  const { guest, config } = reading;
  const { name, address = '', entry } = machine;
  const others = discovery.readings.filter((other) => other !== reading);
  const holders = [...specHolders(spec, false), ...guestHolders(others)];
  const asMachine = { ref: guest, config, record, running: true, isReplaced: false };
  const assigned = assignTo(spec, [...state.machines, asMachine], state);
  const problems = [
    ...assigned.problems,
    ...nodeAddresses(record).flatMap((block) =>
      checkClaim({ block, user: name, path: entry.path }, holders),
    ),
    ...checkPrivileges(onGuest(guest.vmid, guest.pool, ADOPTION_PRIVILEGES), state.permissions),
  ];
  if (!assigned.machines.some((one) => one.existingName === name && one.name === name)) {
    const message = `${labelOf(reading)} cannot be adopted as ${name}, because another entry in the spec has its VMID, address or MAC. Adopt it under that entry's name.`;
    problems.push(error(entry.path, message));
  }
  // The container may be the cluster's only machine, for example after an interrupted destroy.
  if (hasErrors(checkSameCluster(spec, [asMachine], 'change'))) {
    const message = `${address} is outside the spec's range, so the spec would not recognize the container. Set \`address: ${address}\` in the entry for ${name}, or widen the range.`;
    problems.push(error(entry.path, message));
  }
  if (writeRecord(record, config.description).length > MOST_NOTES) {
    const message = `The notes of container ${guest.vmid} leave too little space for Slipway's record, because Proxmox limits notes to 8 KiB. Shorten the notes.`;
    problems.push(error(['name'], message));
  }
  return problems;
}

/** An apply that is limited to one machine needs an existing cluster to join. */
export function canJoin(spec: ClusterSpec, { machines }: ClusterState): boolean {
  return spec.join !== undefined || isInitialized(machines);
}

/** Checks the API address and MetalLB's pools now: once a record claims them, no plan does. */
async function planBeforeCluster(
  { session, spec }: OperationTarget,
  adoption: Adoption,
  { discovery, state }: Candidate,
  activity: Activity,
): Promise<Plan> {
  const { client, guestDialer: dialer } = session;
  const known = { discovery, newMachines: [], dialer };
  const preconditions = await observePreconditions(client, spec, known, activity.signal);
  const { addresses } = preconditions;
  const plan: Plan = {
    cluster: spec.name,
    problems: addresses ? checkAddresses(spec, [], addresses) : [],
    notes: [
      `${spec.name} is not running yet, so this run only changes the container's notes, hostname and DNS settings. Adopt any other containers, then apply the spec to create the cluster.`,
    ],
    machines: [plannedMachine(adoption.record, adoption.reading.guest.host, 'update')],
    ...adoptionWork(spec, adoption),
  };
  return finishPlan(session, plan, { spec, state: { ...state, preconditions } }, activity);
}

/** Changes nothing. */
export async function planContainerAdoption(
  target: OperationTarget,
  candidate: Candidate,
  activity: Activity,
): Promise<Plan> {
  const { session, spec, specFolder } = target;
  const { name, reading, discovery, state } = candidate;
  const refuse = (...problems: Problem[]): Plan => refusedPlan(spec.name, problems);
  const { footprint } = distributionCalled(spec.distribution);
  if (!footprint)
    return refuse(error(['distribution'], `${spec.distribution} does not run in containers.`));
  const offline = await checkOffline(spec, specFolder);
  if (hasErrors(offline)) return refuse(...offline);

  const vacant = vacantNodes(spec, discovery);
  const specified = vacant.find((machine) => machine.name === name);
  if (!specified) {
    const names = vacant.map((machine) => machine.name);
    const others = names.length > 0 ? `, or use ${listInWords(names, 'or')}` : '';
    const message = `The spec has no node ${name} that is still to be created. Add a node with \`type: lxc\`${others}.`;
    return refuse(offering(error(['name'], message), name, names));
  }
  const machine = inPlaceOf(spec, specified, reading);
  const record = await recordFor(target, machine, candidate, activity);
  const ssh = await probeHostSsh(session, reading.guest.host, spec.name, activity.signal);
  const preparesHost = 'kernel' in ssh && ssh.kernel !== 'prepared';
  const adoption = { machine, record, reading, preparesHost };
  const problems = [
    ...(await checkState(session, reading, activity)),
    ...checkFit(spec, machine, record, reading),
    ...checkPlace(spec, adoption, candidate),
  ];
  if ('fault' in ssh) {
    const message = `Containers need root SSH access to their host. ${ssh.fault}`;
    problems.push(problemsWith({ code: 'host-ssh' }).error(['name'], message));
  }
  if (hasErrors(problems)) return refuse(...problems);
  const node = { footprint, address: addressOf(record) };
  problems.push(...(await checkSystem(session, reading, node, activity)));
  if (hasErrors(problems)) return refuse(...problems);

  const options = { only: [name], adopted: asAdopted(spec, adoption) };
  const plan = canJoin(spec, state)
    ? withAdoption(await planCluster(session, spec, activity, specFolder, options), spec, adoption)
    : await planBeforeCluster(target, adoption, candidate, activity);
  problems.push(...plan.problems, warning(machine.entry.path, NOT_ISOLATED));
  return { ...plan, problems, adopts: reading.config.hostname ?? String(record.vmid) };
}
