import { describe, expect, it } from 'vitest';
import { checkOkd } from '../../../src/distributions/okd/checks';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { assignMachines } from '../../../src/spec/assign';
import { example, exampleText } from '../../support/world';

const STORAGE = { bridge: 'vmbr1', addresses: '198.51.100.10-198.51.100.29/24' };
const DMZ = { vlan: 30, addresses: '203.0.113.10-203.0.113.19/24', gateway: '203.0.113.1' };
const networks = { storage: STORAGE, dmz: DMZ };
const withRange = (addresses) => ({ network: { addresses, gateway: '192.0.2.1' } });
const pool = (settings, more = {}) => ({
  networks: { ...networks, ...more },
  workers: { general: { count: 2, ...settings } },
});
const parsed = (changes, name = 'k3s-minimal') => parseSpec(exampleText(name, changes));

it.each([
  [withRange(['192.0.2.50-192.0.2.59']), 'network.addresses has no prefix'],
  [withRange([]), 'network.addresses has no prefix'],
  [withRange(['192.0.2.50-192.0.2.59/24', '198.51.100.7']), 'not in the subnet 192.0.2.0/24'],
  [withRange(['192.0.2.50-192.0.2.59/24', '192.0.2.70/25']), 'not in the subnet 192.0.2.0/24'],
  [withRange(['192.0.2.50-192.0.2.52/24', '192.0.2.51']), 'has addresses for 3 of 5 machines'],
  [pool({ nics: ['storge'] }), 'Did you mean "storage"?'],
  [pool({ network: 'constructor' }), 'is not defined under networks'],
  [pool({ network: 'storage' }), 'names a network without a gateway'],
  [pool({ network: 'dmz', nics: ['dmz'] }), 'which a machine uses for its first NIC'],
  [
    {
      networks,
      workers: { edge: { count: 1, network: 'dmz' }, data: { count: 1, nics: ['dmz'] } },
    },
    'workers.data.nics lists dmz',
  ],
  [pool({}, { dmz: { ...DMZ, gateway: '192.0.2.2' } }), '203.0.113.0/24'],
  [pool({}, { second: { addresses: '192.0.2.80-192.0.2.89/24' } }), 'needs its own subnet'],
  [pool({}, { pods: { addresses: '10.42.1.10-10.42.1.19/24' } }), 'network.podCidr'],
  [
    pool({ nics: ['one'] }, { one: { addresses: ['10.9.0.5/24'] } }),
    'networks.one.addresses is too small',
  ],
  [{ networks, controlPlane: { count: 3, network: 'dmz' } }, 'machines that hold api.address'],
  [{ ...pool({ network: 'dmz' }), network: { dhcp: true } }, 'cannot be used with network.dhcp'],
  [
    { networks, workers: { edge: { network: 'dmz', machines: [{ address: '192.0.2.90' }] } } },
    '203.0.113.0/24',
  ],
  [{ networks, addons: { metallb: { addresses: ['198.51.100.20/30'] } } }, 'networks.storage'],
])('refuses %j', (changes, words) => {
  const messages = parsed(changes).problems.map(({ message }) => message);
  expect(messages).toEqual([expect.stringContaining(words)]);
});

it('refuses further networks for OKD', () => {
  const spec = example('okd', { networks: { dmz: DMZ } });
  expect(checkOkd(spec)).toMatchObject([{ path: ['networks'] }]);
});

it('hands out a list of addresses from the lowest on', () => {
  const { machines } = parsed(withRange(['192.0.2.90', '192.0.2.50-192.0.2.52/24', '192.0.2.70']));
  expect(machines.map(({ address, prefix }) => `${address}/${prefix}`)).toEqual(
    [50, 51, 52, 70, 90].map((last) => `192.0.2.${last}/24`),
  );
});

describe('machines that exist', () => {
  const existing = parsed(pool({ nics: ['storage'] })).machines;
  const assigned = (settings, known = existing) =>
    assignMachines(example('k3s-minimal', pool(settings)), known);

  it('keep the place, the MAC and the address of a NIC when another is listed before it', () => {
    const [before, after] = [existing, assigned({ nics: ['dmz', 'storage'] }).machines];
    expect(after.at(-1).nics).toEqual([
      before.at(-1).nics[0],
      expect.objectContaining({ index: 2, vlan: 30, addresses: ['203.0.113.11/24'] }),
    ]);
    const macs = after.flatMap(({ mac, nics = [] }) => [mac, ...nics.map((nic) => nic.mac)]);
    expect(new Set(macs).size).toBe(9);
  });

  it('cannot follow their pool to another network, or back', () => {
    const [{ message }] = assigned({ network: 'dmz' }).problems;
    expect(message).toContain('which is not in the subnet of networks.dmz');
    const inDmz = parsed(pool({ network: 'dmz' })).machines;
    const [back] = assignMachines(example('k3s-minimal'), inDmz).problems;
    expect(back.message).toContain('203.0.113.10, which is not in the subnet of network.');
  });

  it.each([
    ['198.51.100.130-198.51.100.150/25', '198.51.100.131/25'],
    ['198.51.100.20-198.51.100.29/23', '198.51.100.11/23'],
  ])('have successors that follow the range %s', (addresses, expected) => {
    const spec = example('k3s-minimal', pool({ nics: ['storage'] }, { storage: { addresses } }));
    expect(assignMachines(spec, existing).machines.at(-1).nics[0].addresses).toEqual([expected]);
  });

  it('are not given the likely address of a machine that could not be read', () => {
    const storage = { addresses: '198.51.100.10-198.51.100.11/24' };
    const spec = example('k3s-minimal', pool({ nics: ['storage'] }, { storage }));
    const [controlPlanes, first] = [existing.slice(0, 3), { ...existing[3], nics: undefined }];
    const { machines } = assignMachines(spec, [...controlPlanes, { ...first, isUnread: true }]);
    expect(machines.at(-1).nics[0].addresses).toEqual(['198.51.100.11/24']);

    const lost = [{ ...first, host: 'pve2', vmids: [] }];
    const { problems } = assignMachines(spec, [...controlPlanes, existing[4]], lost);
    expect(problems).toMatchObject([{ path: ['networks', 'storage', 'addresses'] }]);
  });
});
