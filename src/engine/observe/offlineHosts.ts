/** Finds out which machines are on offline hosts, and whether such a host may be given up. */
import type { Session } from '../../machines/access/session';
import { answersTls } from '../../net/probe';
import { onlineHosts, type Guest } from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { listPveNodes } from '../../proxmox/pveNodes';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import { SECOND } from '../../support/wait';
import { checkGivingUp, givingUp } from '../model/givingUp';
import { unreachableMachines } from '../model/unreachable';
import { problemsWith } from '../problems';
import type { Discovery, UnverifiedGuest } from './discovery';
import { readKubernetes } from './kubernetes';

const { error } = problemsWith({ code: 'lost-host' });
const PVE_API_PORT = 8006;

export function offlineGuests(unverified: UnverifiedGuest[]): Guest[] {
  return unverified.filter(({ cause }) => cause === 'host-offline').map(({ guest }) => guest);
}

/** A host cut off from the Proxmox cluster is listed as offline, but still runs its guests. */
async function answersDirectly(
  { client, guestDialer }: Session,
  host: string,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const pveNodes = await unlessBroken(listPveNodes(client, signal));
  const address = pveNodes?.find(({ name }) => name === host)?.address;
  if (!address) return false;
  const deadline = AbortSignal.any([AbortSignal.timeout(3 * SECOND), ...(signal ? [signal] : [])]);
  const answers = await answersTls(guestDialer, address, PVE_API_PORT, deadline);
  throwIfCancelled(signal);
  return answers;
}

/** Refuses to give up a host that responds, or that has none of the cluster's guests. */
export async function checkLostHosts(
  session: Session,
  discovery: Discovery,
  hosts: string[],
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const { resources, cluster, lostHosts } = discovery;
  const offline = [...new Set(offlineGuests(discovery.unverified).map(({ host }) => host))];
  const checks = hosts.map(async (host): Promise<Problem[]> => {
    if (onlineHosts(resources).includes(host))
      return [
        error(
          [],
          `${host} is online, so it cannot be given up. If it is not to be used again, power it off first. To move the machines off a working host, drain it.`,
        ),
      ];
    if (lostHosts?.hosts.some((lost) => lost.host === host) && !offline.includes(host)) return [];
    if (!offline.includes(host)) {
      const remedy =
        offline.length > 0
          ? `The cluster's offline hosts are ${listInWords(offline)}.`
          : `None of the cluster's hosts is offline. Check the name, or remove --lost-host.`;
      return [
        error(
          [],
          `Proxmox lists no guest of ${cluster.name} on a host "${printable(host)}". ${remedy}`,
        ),
      ];
    }
    if (!(await answersDirectly(session, host, signal))) return [];
    const message = `${host} has lost contact with the other hosts, but it still responds, so its guests may still be running. Repair its cluster link, or power it off.`;
    return [error([], message)];
  });
  return (await Promise.all(checks)).flat();
}

interface OfflineInputs {
  discovery: Discovery;
  givenUp: string[];
  /** A restore needs neither a quorum nor the API. */
  isRestore?: boolean;
}

/** Passes offline machines to `discovery`. Those on `givenUp` hosts are treated as deleted. */
export async function observeOfflineHosts(
  session: Session,
  spec: ClusterSpec,
  { discovery, givenUp, isRestore }: OfflineInputs,
  activity: Activity,
): Promise<Problem[]> {
  const refusals = await checkLostHosts(session, discovery, givenUp, activity.signal);
  if (offlineGuests(discovery.unverified).length === 0) return refusals;
  await discovery.readAll();
  const { machines, lostHosts } = discovery;
  const guests = offlineGuests(discovery.unverified);
  const kubernetes = await readKubernetes(session, spec, { machines, deletes: false }, activity);
  const nodes = kubernetes?.value?.nodes;
  const unreachable = unreachableMachines(spec, { machines, guests, nodes, lostHosts });
  discovery.assume({ unreachable });
  const hosts = givenUp.filter((host) => guests.some((guest) => guest.host === host));
  if (refusals.length > 0 || hosts.length === 0) return refusals;

  const evidence = { spec, machines, guests, unreachable, hosts };
  const fault = nodes ? undefined : (kubernetes?.fault ?? 'No control plane is running.');
  const problems = isRestore ? [] : checkGivingUp(evidence, fault);
  if (problems.length === 0) discovery.assume(givingUp(evidence, lostHosts));
  return problems;
}
