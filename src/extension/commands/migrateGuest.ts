import { foreseeMigration, type MigrationOutlook } from '../../operations/guestMigration';
import type { Resources } from '../../proxmox/cluster';
import { faultOf } from '../../proxmox/faults';
import * as proxmox from '../../proxmox/migrate';
import { sumOf } from '../../support/collections';
import { SlipwayError } from '../../support/errors';
import { formatBytes, listInWords } from '../../support/format';
import { actOn, confirmFor, subjectOf } from '../guests/act';
import { guestsFor } from '../guests/choose';
import { currentGuest } from '../guests/current';
import { isOn, titleOf } from '../inventory/guestText';
import { resourcesIn } from '../inventory/inventory';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { ErrorWithOffers, inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';
import { deleteSnapshots } from './snapshots';

type Candidate = GuestNode & MigrationOutlook;
type Surroundings = Pick<Resources, 'hosts' | 'storages'>;

function foresee(
  { connections }: Services,
  nodes: GuestNode[],
  { storages }: Surroundings,
): Promise<Candidate[]> {
  return withProgress(`Checking where ${subjectOf(nodes)} can be migrated`, (progress) => {
    const { signal } = progress;
    const onWait = (text: string): void => progress.report(text);
    const all = nodes.map(async (node): Promise<Candidate> => {
      const session = await connections.session(node.connection);
      try {
        const guest = await currentGuest(session, node.guest, { signal, onWait });
        const state = { isOn: isOn(guest), storages };
        return {
          ...node,
          guest,
          ...(await foreseeMigration(session.client, guest, state, signal)),
        };
      } catch (error) {
        const obstacle = { text: faultOf(error) };
        return { ...node, obstacle, lacking: {}, companions: [], localBytes: 0 };
      }
    });
    return Promise.all(all);
  });
}

/** Why the guest cannot move to `host`, in sentences. Undefined if it can, or is already there. */
function whyNot(
  { guest, obstacle, allowedHosts, lacking }: Candidate,
  host: string,
): string | undefined {
  if (guest.host === host) return undefined;
  if (obstacle) return obstacle.text;
  if (allowedHosts?.includes(host) ?? true) return undefined;
  const lacks = lacking[host] ?? [];
  return lacks.length > 0
    ? `${host} lacks ${listInWords(lacks)}.`
    : `An HA rule does not allow it on ${host}.`;
}

function moversTo(candidates: Candidate[], host: string): Candidate[] {
  return candidates.filter((one) => one.guest.host !== host && !whyNot(one, host));
}

function refusalsOf(candidates: Candidate[], hosts: string[]): string[] {
  return candidates.flatMap((one) => {
    const reasons = [...new Set(hosts.flatMap((host) => whyNot(one, host) ?? []))];
    return reasons.length > 0
      ? `${titleOf(one.guest)} cannot be migrated. ${reasons.join(' ')}`
      : [];
  });
}

function askTarget(
  services: Services,
  candidates: Candidate[],
  { hosts }: Surroundings,
): Promise<string> {
  const online = hosts.filter((host) => host.online);
  const choices = online
    .filter(({ name }) => moversTo(candidates, name).length > 0)
    .map(({ name, memoryBytes, usedMemoryBytes }) => {
      const free = `${formatBytes(memoryBytes - usedMemoryBytes)} of memory free`;
      return { label: name, description: memoryBytes > 0 ? free : '', value: name };
    });
  const title = `Migrate ${subjectOf(candidates)}`;
  if (choices.length > 0) return choose(title, 'Choose the target host', choices);

  const refusals = refusalsOf(
    candidates,
    online.map(({ name }) => name),
  );
  const offers = candidates
    .filter(({ obstacle }) => obstacle?.isSnapshot)
    .slice(0, 1)
    .map((node) => ({ title: 'Delete Snapshots', run: () => deleteSnapshots(services, node) }));
  throw new ErrorWithOffers(
    new SlipwayError(refusals.join(' ') || 'No other host is online.'),
    offers,
  );
}

function consequenceOf(movers: Candidate[], target: string): string {
  const localBytes = sumOf(movers, (one) => one.localBytes);
  const companions = [...new Set(movers.flatMap((one) => one.companions))];
  const sentences = [
    localBytes > 0
      ? `${formatBytes(localBytes)} of local disks will be copied to ${target}.`
      : `No disk has to be copied to ${target}.`,
    movers.some(({ guest }) => guest.type === 'lxc' && isOn(guest)) &&
      'Running containers will be restarted.',
    companions.length > 0 && `An HA rule will also move ${listInWords(companions)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

export async function migrateGuest(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Migrate Guest', fits: () => true, isMany: true };
  const chosen = await guestsFor(services, argument, wanted);
  const [{ connection }] = chosen;
  if (chosen.some((node) => node.connection.id !== connection.id)) {
    throw new SlipwayError('These guests are on different connections.', {
      hint: 'Migrate the guests of one connection at a time.',
    });
  }
  const around = resourcesIn(services.inventory.snapshotOf(connection)) ?? {
    hosts: [],
    storages: [],
  };
  const candidates = await foresee(services, chosen, around);
  const target = await askTarget(services, candidates, around);
  const movers = moversTo(candidates, target);
  const paragraphs = [...refusalsOf(candidates, [target]), consequenceOf(movers, target)];
  await confirmFor(movers, 'Migrate', paragraphs.join('\n\n'));
  await actOn(services, movers, {
    doing: 'Migrating',
    async run(client, guest, options) {
      if (guest.host === target) return;
      await proxmox.migrateGuest(client, guest, { target, online: isOn(guest) }, options);
    },
  });
  const movedNodes = movers.some(({ guest }) => guest.tags.includes('slipway'));
  const next = movedNodes
    ? ' If its cluster has the CSI plugin, provision the cluster again to update the zone label.'
    : '';
  inform(services.log, `Moved ${subjectOf(movers)} to ${target}.${next}`);
}
