// @module-tag e2e
import { expect, it } from 'vitest';
import { listResources } from '../../../src/proxmox/cluster';
import { expectWholeLife, smallCluster, startWorld } from '../../support/world';
import { cannedProxmox, refuse } from '../proxmox/cannedProxmox';
import { simulated } from '../proxmox/simulated';

function factsOf({ hosts, guests, storages }) {
  return {
    hosts: hosts.map(({ name, online, cpus, memoryBytes }) => [name, online, cpus, memoryBytes]),
    guests: guests.map(({ name, status, template, tags, cpus }) => [
      name,
      status,
      template,
      tags,
      cpus,
    ]),
    storages: storages.map(({ name, available, totalBytes }) => [name, available, totalBytes]),
  };
}

it('lists a host whose pvestatd hangs as it is, with its guests and storages', async () => {
  const { simulator, client } = await simulated({});
  const before = factsOf(await listResources(client));
  for (const host of ['pve1', 'pve2']) simulator.hangStatusDaemon(host);
  expect(factsOf(await listResources(client))).toEqual(before);
});

it('builds and destroys a cluster on that host', async () => {
  const world = await startWorld();
  world.proxmox.hangStatusDaemon('pve2');
  const spec = smallCluster({ controlPlane: { hosts: ['pve2'] }, workers: undefined });
  await expectWholeLife(world, spec, 1);
});

it(
  'counts an unknown host as offline only if it does not answer, and asks no other',
  { tags: ['e2e'] },
  async () => {
    const statuses = { audited: 'online', dead: 'unknown', live: 'unknown', off: 'offline' };
    const rows = Object.entries(statuses).map(([node, status]) => ({ type: 'node', node, status }));
    const { client, calls } = await cannedProxmox(({ path }) => {
      if (path === '/cluster/resources') return { data: rows };
      if (path === '/nodes/live/version') return { data: { version: '9.2.11' } };
      if (path === '/nodes/live/status') return refuse(403, 'Permission check failed');
      return refuse(595, 'No route to host');
    });
    const { hosts } = await listResources(client);
    expect(hosts.filter(({ online }) => online).map(({ name }) => name)).toEqual([
      'audited',
      'live',
    ]);
    expect(calls.filter(({ path }) => /audited|off/.test(path))).toEqual([]);
  },
);
