import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { descriptorOf } from '../../../src/distributions/descriptors';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { DISTRIBUTIONS, rolesIn, sizesFor } from '../../../src/extension/newCluster/choices';
import { readNetwork, suggestNetwork } from '../../../src/extension/newCluster/network';
import { readNetworkFacts } from '../../../src/operations/preview/networkFacts';
import { refusalOf, suggestName, writeSpec } from '../../../src/extension/newCluster/specFile';
import { specText } from '../../../src/extension/newCluster/specText';
import { blocksTakenBy } from '../../../src/extension/specs/writtenAddresses';
import { numberToAddress } from '../../../src/spec/addresses';
import { GIB } from '../../../src/support/format';
import { scratchFolder, startWorld } from '../../support/world';

const host = (freeGiB) => ({
  online: true,
  memoryBytes: 64 * GIB,
  usedMemoryBytes: (64 - freeGiB) * GIB,
});
const K3S = descriptorOf('k3s');
const largest = (descriptor) => sizesFor([host(60), host(60), host(60)], descriptor)[0];
const LARGE = largest(K3S);
const LAN = { bridge: 'vmbr0', cidr: '192.0.2.2/24', gateway: '192.0.2.1' };

function around(bridges, held = [], specs = []) {
  const blocks = specs.flatMap((text) => blocksTakenBy(parseSpec(text)));
  const otherSpecs = blocks.map((block) => ({ block, holder: 'the spec' }));
  return { bridges, holders: new Map(held.map((address) => [address, 'guest 100'])), otherSpecs };
}

async function factsOf(world) {
  return { ...(await world.withSession(({ client }) => readNetworkFacts(client))), otherSpecs: [] };
}

function suggestedText(facts, size, more = {}) {
  const network = readNetwork(suggestNetwork(facts, size), facts, size);
  const answers = { name: 'lab', connection: 'rack', distribution: 'k3s', size, network };
  const domain = size.balancers > 0 ? 'home.arpa' : undefined;
  return specText({ ...answers, domain, ...more });
}

const suggestedSpec = (...given) => parseSpec(suggestedText(...given));

test.each([
  ['three hosts', {}, 'Highly available'],
  ['a fresh host', { stock: true }, 'Small'],
])(
  'on %s, every choice that fits validates and plans cleanly',
  { tags: ['e2e'] },
  async (_name, options, recommended) => {
    const world = await startWorld(options);
    const facts = await factsOf(world);
    expect(DISTRIBUTIONS.map(({ name }) => name)).toEqual(['k3s', 'kubeadm', 'talos', 'okd']);
    for (const descriptor of DISTRIBUTIONS) {
      const { name: distribution } = descriptor;
      const sizes = sizesFor(facts.resources.hosts, descriptor);
      expect(sizes[0].title).toBe(recommended);
      for (const size of sizes.filter(
        ({ description }) => !description.includes('more than the hosts have free'),
      )) {
        const { spec, problems } = suggestedSpec(facts, size, { distribution });
        expect(problems).toEqual([]);
        expect(spec.version).toBe(descriptorOf(distribution).versions.default);
        const plan = await world.plan(spec);
        expect(plan.problems).toEqual([]);
        expect(plan.machines).toHaveLength(rolesIn(size).length);
      }
    }
    expect(world.writes()).toEqual([]);
  },
);

test("the range avoids an address that only a guest's agent knows", async () => {
  const world = await startWorld();
  world.proxmox.addGuest({ vmid: 900, address: '192.0.2.45', config: { ipconfig0: 'ip=dhcp' } });
  const suggest = async () => suggestNetwork(await factsOf(world), LARGE);
  await expect.poll(suggest).toBe('192.0.2.60-192.0.2.79/24 via 192.0.2.1');
});

test('a suggestion holds no known address, and gives a valid spec in any subnet', () => {
  const bases = fc.constantFrom(
    '192.0.2',
    '10.42.0',
    '10.43.7',
    '10.96.0',
    '10.244.1',
    '172.28.0',
    '172.30.0',
    '10.128.0',
  );
  const ends = fc.uniqueArray(fc.integer({ min: 3, max: 254 }), { maxLength: 30 });
  const distributions = fc.constantFrom(...DISTRIBUTIONS.map(({ name }) => name));
  const property = fc.property(bases, ends, distributions, (base, used, distribution) => {
    const held = [1, 2, ...used].map((end) => `${base}.${end}`);
    const bridge = { bridge: 'lan', cidr: `${base}.2/24`, gateway: `${base}.1` };
    const facts = around([{ bridge: 'vmbr0' }, bridge], held);
    const { first, last } = readNetwork(suggestNetwork(facts, LARGE), facts, LARGE);
    for (let at = first; at <= last; at++) expect(held).not.toContain(numberToAddress(at));
    const { spec, problems } = suggestedSpec(facts, largest(descriptorOf(distribution)), {
      distribution,
    });
    expect(problems).toEqual([]);
    expect(spec.network.bridge).toBe('lan');
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});

test("the range avoids the workspace's other specs, also one with an error", () => {
  const first = suggestedText(around([LAN]), LARGE);
  const pool = 'memroy: 1\naddons: { metallb: { addresses: [192.0.2.64/28] } }';
  const next = (...specs) => suggestNetwork(around([LAN], [], specs), LARGE);
  expect(next()).toContain('192.0.2.40-192.0.2.59/24');
  expect(next(first)).toContain('192.0.2.60-192.0.2.79/24');
  expect(next(first, pool)).toContain('192.0.2.80-192.0.2.99/24');
  // A whole subnet takes only the addresses of its machines.
  expect(next(first.replace(/addresses: .*/, 'addresses: 192.0.2.0/24'))).toContain('192.0.2.60-');
  expect(() => readNetwork('192.0.2.45-55/24', around([LAN], [], [first]), LARGE)).toThrow(
    '192.0.2.45 belongs to the spec',
  );
});

test('nothing is suggested without a subnet that has room', () => {
  expect(suggestNetwork(around([{ bridge: 'vmbr0' }]), LARGE)).toBeUndefined();
  expect(suggestNetwork(around([{ ...LAN, cidr: '192.0.2.2/30' }]), LARGE)).toBeUndefined();
});

test.each([
  ['', 'Enter a range'],
  ['192.0.2.50-192.0.2.300/24', 'Enter a range'],
  ['192.0.2.50-60/99', 'Enter a range'],
  ['192.0.2.50-52/24', 'needs 6 or more'],
  ['192.0.2.60-50/24', 'from the lowest to the highest'],
  ['192.0.2.8 - 20 / 24', '192.0.2.10 belongs to guest 100'],
  ['198.51.100.8-20/24', 'Add the gateway'],
])('the answer "%s" is refused', (answer, reason) => {
  expect(() => readNetwork(answer, around([LAN], ['192.0.2.10']), LARGE)).toThrow(reason);
});

test('names stay text in the spec', () => {
  const names = { name: '1e3', connection: 'rack: #1 "old"' };
  const { spec } = suggestedSpec(around([LAN]), LARGE, names);
  expect({ name: spec.name, connection: spec.proxmox.connection }).toEqual(names);
});

test('machines shrink to the memory that is free, and what cannot fit comes last', () => {
  expect(sizesFor([host(7)], K3S).map(({ title, memoryGiB }) => [title, memoryGiB])).toEqual([
    ['Small', 2],
    ['Single node', 4],
    ['Highly available', 2],
  ]);
  expect(sizesFor([host(1)], K3S)[0].description).toBe(
    '1 control plane, 2 GiB of memory, more than the hosts have free',
  );
});

test('a name that a file or a cluster has is refused, and no file is replaced', async () => {
  const folder = scratchFolder();
  const path = await writeSpec(folder, 'homelab', 'mine');
  await expect(writeSpec(folder, 'homelab', 'new')).rejects.toThrow('was not written');
  expect(readFileSync(path, 'utf8')).toBe('mine');
  expect(suggestName(folder, [{ tags: ['slipway-homelab2'] }])).toBe('homelab3');
  expect(refusalOf('../Lab', folder, [])).toContain('lower-case');
});
