import { expect, it } from 'vitest';
import { expectWholeLife, messagesOf, smallCluster, startWorld } from '../../support/world';

const macsIn = (plan) => plan.notes[0].match(/(\w\w:){5}\w\w/g);

it('learns the addresses of clones and containers', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  const spec = smallCluster({
    network: { dhcp: true },
    defaults: { image: { template: 'ubuntu-24.04-cloud' } },
    workers: { general: { count: 1 }, light: { count: 1, type: 'lxc' } },
  });
  expect(messagesOf(await world.plan(spec), 'warning').join()).toContain('Reserve their addresses');
  await expectWholeLife(world, spec, 3, async () => {
    const addresses = (await world.status(spec)).machines.map(({ address }) => address);
    expect(new Set(addresses).size).toBe(3);
  });
});

it(
  'lists the MACs to reserve, and warns of a reservation that was not made',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = smallCluster({ network: { dhcp: true, addresses: '192.0.2.50-192.0.2.69/24' } });
    const plan = await world.plan(spec);
    expect(plan.notes[0]).toMatch(/192.0.2.50 +homelab-cp-1\n.*192.0.2.51 +homelab-general-1/);
    world.guests.dhcp.reserve(macsIn(plan)[0], '192.0.2.50');
    await world.run(plan);
    expect(world.events.filter(({ type }) => type === 'warning').map(({ text }) => text)).toEqual([
      expect.stringMatching(/^homelab-general-1 got .*, not 192.0.2.51/),
    ]);
    expect((await world.plan(spec)).changes).toEqual([]);
  },
);

it('stops before anything joins when two machines get one address, and names both', async () => {
  const world = await startWorld();
  const plan = await world.plan(smallCluster({ network: { dhcp: true } }));
  for (const mac of macsIn(plan)) world.guests.dhcp.reserve(mac, '192.0.2.60');
  await expect(world.run(plan)).rejects.toThrow(
    'DHCP gave homelab-cp-1 and homelab-general-1 the same address',
  );
  expect(
    world.events.filter(({ type, step }) => type === 'started' && step.id.startsWith('join')),
  ).toEqual([]);
});

it('names the privilege for the guest agent before it starts', async () => {
  const world = await startWorld({ pve: 8 });
  world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ role: 'PVEAuditor' });
  expect(messagesOf(await world.plan(smallCluster({ network: { dhcp: true } }))).join()).toContain(
    'VM.Monitor',
  );
});

it('resumes at the reserved address when the first boot failed before the agent was installed', async () => {
  const world = await startWorld();
  const spec = smallCluster({
    network: { dhcp: true, addresses: '192.0.2.50-192.0.2.69/24' },
    workers: undefined,
  });
  const plan = await world.plan(spec);
  world.guests.dhcp.reserve(macsIn(plan)[0], '192.0.2.50');
  world.guests.failCommand({ machine: 'homelab-cp-1', command: /^apt-get/, times: 'once' });
  const stop = new AbortController();
  const onEvent = ({ type, step }) =>
    type === 'status' && step.id.startsWith('lease') && stop.abort();
  await expect(world.run(plan, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
  await world.apply(spec);
  expect((await world.status(spec)).state).toBe('ready');
});
