/** Finds an external control plane through which our machines can leave its cluster. */
import { apiUrl } from '../../distributions/endpoint';
import { distributionCalled } from '../../distributions/registry';
import { listNodes } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { describeInLine, throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import {
  foreignNodesAmong,
  hasBegunTakeover,
  joinedServer,
  type ForeignNode,
} from '../model/foreign';
import type { ObservedMachine } from '../model/machines';
import { fetchAccess } from './clusterAccess';
import { hasApi, type Answer } from './kubernetes';

export interface WayOut {
  nodes: ForeignNode[];
  /** Our control plane that supplies the credentials. */
  own: MachineRecord;
  /** A control plane that stays, and an API address that still works without our machines. */
  staying?: { address: string; server: string };
}

async function firstOf<T>(servers: string[], ask: (server: string) => Promise<T>): Promise<T> {
  const [server = '', ...others] = servers;
  return others.length > 0 ? ask(server).catch(() => firstOf(others, ask)) : ask(server);
}

/** Undefined unless one of our control planes runs in a cluster created outside Slipway. */
export async function observeWayOut(
  session: Session,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<Answer<WayOut> | undefined> {
  const joined = joinedServer(machines);
  if (!joined || hasBegunTakeover(machines) || !hasApi(machines)) return undefined;
  const reading = withLinks(session, async (links): Promise<WayOut> => {
    const cluster = machines[0]?.record.cluster.name ?? '';
    const { access, record: own } = await fetchAccess(links, cluster, machines, activity);
    // After an interrupted destroy, our control plane may already have left etcd.
    const nodes = await firstOf([access.server, joined], (server) =>
      listNodes(links.api({ ...access, server }), activity.signal),
    );
    const address = foreignNodesAmong(nodes, [], machines).find(
      ({ role, isAlive }) => role === 'control-plane' && isAlive,
    )?.address;
    const { takeover } = distributionCalled(own.cluster.distribution).lifecycle ?? {};
    const members = await takeover?.etcdMembers(links.guest(own, activity), nodes, address);
    const found = { own, nodes: foreignNodesAmong(nodes, members ?? [], machines) };
    if (!address) return found;
    return firstOf([apiUrl(address), joined], async (server) => {
      await links.api({ ...access, server }).checkReady(activity.signal);
      return { ...found, staying: { address, server } };
    });
  });
  try {
    return { value: await reading };
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { fault: describeInLine(error) };
  }
}
