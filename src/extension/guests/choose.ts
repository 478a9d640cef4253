/** Finds the guests or hosts that a command acts on, from its rows, a VMID or the user's choice. */
import { findGuest } from '../../machines/access/guest';
import { unlessCancelled } from '../../net/deadline';
import type { Guest, Host, Resources } from '../../proxmox/cluster';
import { SlipwayError } from '../../support/errors';
import { noConnection } from '../connections/choose';
import type { Connection } from '../connections/connections';
import { nameOf, statusOf, typeOf } from '../inventory/guestText';
import { guestKey, LOST_ROW, nodesOf, type GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';
import { choose, chooseMany, type Choice } from '../ui/prompts';

export interface Listed {
  connection: Connection;
  resources: Resources;
}

export interface HostTarget {
  connection: Connection;
  host: Host;
}

export interface Wanted {
  title: string;
  /** Which guests the command can act on. */
  fits: (guest: Guest) => boolean;
  /** Lets the user select several guests. */
  isMany?: boolean;
}

export const isRunning = ({ status }: Guest): boolean => status === 'running';
export const isNoTemplate = ({ template }: Guest): boolean => !template;

/** Reads every connection that responds. Rejects only if none responds. */
export async function readAll({ connections, inventory }: Services): Promise<Listed[]> {
  const all = connections.list();
  if (all.length === 0) throw noConnection();
  // An unreachable connection must not delay the others.
  const answering = all.filter((each) => !('error' in (inventory.snapshotOf(each) ?? {})));
  const asked = answering.length > 0 ? answering : all;
  await withProgress('Reading Proxmox', ({ signal }) => {
    return unlessCancelled(Promise.all(asked.map((each) => inventory.refresh(each))), signal);
  });
  const listed: Listed[] = [];
  let failure: unknown;
  for (const connection of all) {
    const snapshot = inventory.snapshotOf(connection);
    if (snapshot && 'error' in snapshot) failure ??= snapshot.error;
    else if (snapshot) listed.push({ connection, resources: snapshot.resources });
  }
  if (listed.length === 0 && failure) throw failure;
  return listed;
}

function placeOf({ connections }: Services, connection: Connection): string {
  return connection.simulated || connections.list().length > 1 ? ` · ${connection.name}` : '';
}

/** Guests that are selected in the sidebar come first, and are preselected. */
export function guestChoices(
  services: Services,
  listed: Listed[],
  fits: Wanted['fits'],
): Choice<GuestNode>[] {
  const rows = nodesOf(['guest'], services.view.selection());
  const selected = new Set(rows.map(({ connection, guest }) => guestKey(connection, guest)));
  const choices = listed.flatMap(({ connection, resources }) => {
    const place = placeOf(services, connection);
    return resources.guests.filter(fits).map((guest) => ({
      label: nameOf(guest),
      description: `${typeOf(guest)} ${guest.vmid} on ${guest.host}, ${statusOf(guest)}${place}`,
      icon: guest.type === 'lxc' ? 'package' : 'vm',
      picked: selected.has(guestKey(connection, guest)),
      value: { kind: 'guest' as const, connection, guest },
    }));
  });
  return choices.sort((a, b) => Number(b.picked) - Number(a.picked));
}

export function hostChoices(services: Services, listed: Listed[]): Choice<HostTarget>[] {
  return listed.flatMap(({ connection, resources }) =>
    resources.hosts
      .filter(({ online }) => online)
      .map((host) => ({
        label: host.name,
        description: `host${placeOf(services, connection)}`,
        icon: 'server',
        value: { connection, host },
      })),
  );
}

/** Other views name a guest as `{ connection: <its ID>, vmid }`. */
async function namedGuest({ connections }: Services, argument: unknown): Promise<GuestNode[]> {
  if (typeof argument !== 'object' || argument === null) return [];
  if (!('vmid' in argument && 'connection' in argument)) return [];
  const connection = connections.list().find(({ id }) => id === argument.connection);
  if (!connection) throw new SlipwayError('The connection for this guest no longer exists.');
  const session = await connections.session(connection);
  const vmid = String(argument.vmid);
  const guest = await withProgress(`Looking for guest ${vmid}`, ({ signal }) => {
    return findGuest(session, vmid, signal);
  });
  return [{ kind: 'guest', connection, guest }];
}

/** Skips guests that fail `fits`. A guest with several rows is returned once. */
export async function guestsFor(
  services: Services,
  argument: unknown,
  { title, fits, isMany }: Wanted,
): Promise<[GuestNode, ...GuestNode[]]> {
  const given = [...nodesOf(['guest'], argument), ...(await namedGuest(services, argument))];
  let nodes = [...new Map(given.map((row) => [guestKey(row.connection, row.guest), row])).values()];
  if (given.length === 0) {
    const choices = guestChoices(services, await readAll(services), fits);
    if (choices.length === 0)
      throw new SlipwayError(`There is no guest that "${title}" applies to.`);
    const lead =
      argument === LOST_ROW ? 'The view was refreshing, so the selection could not be read. ' : '';
    nodes = isMany
      ? await chooseMany(title, `${lead}Choose guests`, choices)
      : [await choose(title, `${lead}Choose a guest`, choices)];
  }
  const [first, ...others] = nodes.filter(({ guest }) => fits(guest));
  if (first) return [first, ...others];
  throw new SlipwayError(`"${title}" does not apply to any selected guest.`);
}
