import * as proxmox from '../../proxmox/migrate';
import { SlipwayError } from '../../support/errors';
import { formatBytes } from '../../support/format';
import { actOn, confirmFor, subjectOf } from '../guests/act';
import { guestsFor, isRunning } from '../guests/choose';
import { resourcesIn } from '../inventory/inventory';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { choose } from '../ui/prompts';

function askTarget({ inventory }: Services, nodes: [GuestNode, ...GuestNode[]]): Promise<string> {
  const [{ connection }] = nodes;
  if (nodes.some((node) => node.connection.id !== connection.id)) {
    throw new SlipwayError('These guests are on different connections.', {
      hint: 'Migrate those of one connection at a time.',
    });
  }
  const choices = (resourcesIn(inventory.snapshotOf(connection))?.hosts ?? [])
    .filter(({ name, online }) => online && nodes.some(({ guest }) => guest.host !== name))
    .map(({ name, memoryBytes, usedMemoryBytes }) => {
      const free = `${formatBytes(memoryBytes - usedMemoryBytes)} of memory free`;
      return { label: name, description: memoryBytes > 0 ? free : '', value: name };
    });
  if (choices.length === 0) throw new SlipwayError(`${connection.name} has no other host online.`);
  return choose(`Migrate ${subjectOf(nodes)}`, 'Choose the host to move to', choices);
}

export async function migrateGuest(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Migrate Guest', fits: () => true, isMany: true };
  const chosen = await guestsFor(services, argument, wanted);
  const target = await askTarget(services, chosen);
  const nodes = chosen.filter(({ guest }) => guest.host !== target);
  const restarts = nodes.some(({ guest }) => guest.type === 'lxc' && isRunning(guest));
  const consequence = `Local disks are copied to ${target}.${restarts ? ' A running container is restarted.' : ''}`;
  await confirmFor(nodes, 'Migrate', consequence);
  await actOn(services, nodes, {
    doing: 'Migrating',
    run: (client, guest, options) =>
      proxmox.migrateGuest(client, guest, { target, online: isRunning(guest) }, options),
  });
  const movedNodes = nodes.some(({ guest }) => guest.tags.includes('slipway'));
  const next = movedNodes
    ? ' If its cluster has the CSI plugin, provision it again to update the zone label.'
    : '';
  inform(services.log, `Moved ${subjectOf(nodes)} to ${target}.${next}`);
}
