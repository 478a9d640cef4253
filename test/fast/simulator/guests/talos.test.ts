// @module-tag e2e
import { expect, it, vi } from 'vitest';
import { withNode } from '../../../../src/distributions/talos/talosctl';
import { GuestLinks } from '../../../../src/engine/connections/guestLinks';
import { internet } from '../../../../src/simulator/internet';
import { quietActivity } from '../../../../src/support/activity';
import { smallCluster, startWorld } from '../../../support/world';

// Each call of talosctl starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

it('builds images only for a registered schematic, under the ID that the real Factory gives', () => {
  const id = 'ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515';
  const image = (version) =>
    internet.lookUp(`https://factory.talos.dev/image/${id}/${version}/nocloud-amd64.qcow2`);
  const register = (body) => internet.post('https://factory.talos.dev/schematics', body);
  expect(image('v1.13.9')).toBeUndefined();
  const systemExtensions = { officialExtensions: ['siderolabs/qemu-guest-agent'] };
  const reply = register(JSON.stringify({ customization: { systemExtensions } }));
  expect(JSON.parse(reply.body.toString())).toEqual({ id });
  expect(image('v1.13.9')).toBeDefined();
  expect(image('v1.13.99')).toBeUndefined();
  expect(() => register('customisation: {}')).toThrow();
});

it(
  'bootstraps once, serves only its own secrets, and needs a newer CPU than kvm64',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const small = { distribution: 'talos', version: 'v1.12.6', workers: undefined };
    const network = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };
    await world.apply(smallCluster(small));
    await world.apply(smallCluster({ ...small, name: 'other', network }));
    const record = world.record('homelab-cp-1');
    const send = (changes, ...args) =>
      world.withSession((session) => {
        const node = new GuestLinks(session).guest({ ...record, ...changes }, quietActivity());
        return withNode(node, quietActivity(), (call) => call(...args)).catch(
          ({ evidence }) => evidence,
        );
      });
    expect(await send({}, 'bootstrap')).toContain('etcd data directory is not empty');
    expect(await send({ address: '192.0.2.150' }, 'bootstrap')).toMatch(/certificate/);
    await expect(world.guests.dial(record.address, 22)).rejects.toThrow('ECONNREFUSED');

    const guest = world.guests.guest('homelab-cp-1');
    await world.guests.start({
      ...guest.hardware,
      config: { ...guest.hardware.config, cpu: 'kvm64' },
    });
    expect(guest.system.console.log).toContain('v2 microarchitecture');
    await expect(world.guests.dial(record.address, 50000)).rejects.toThrow('EHOSTUNREACH');
  },
);
