import { expect, it } from 'vitest';
import { compareCidrs } from '../../../src/distributions/foreignCidrs';
import { checkOkd } from '../../../src/distributions/okd/checks';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { coveringRanges, encodeRange, shareAddresses } from '../../../src/engine/lock/ranges';
import { isBlock } from '../../../src/engine/model/addressClaims';
import { aptProxySettings, proxyVariables } from '../../../src/machines/proxy';
import { assignMachines } from '../../../src/spec/assign';
import { example, exampleText } from '../../support/world';

const IPV4 = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
const IPV6 = { addresses: '2001:db8:1::50-2001:db8:1::6f/64', gateway: '2001:db8:1::1' };
const DMZ = { vlan: 30, addresses: '203.0.113.10-203.0.113.19/24', gateway: '203.0.113.1' };
const DMZ_IPV6 = { addresses: '2001:db8:2::/64', gateway: 'fe80::1' };

const dual = (ipv6 = {}) => ({ network: { ...IPV4, ipv6: { ...IPV6, ...ipv6 } } });
const edge = (ipv6) => ({
  networks: { dmz: { ...DMZ, ipv6 } },
  workers: { edge: { count: 1, network: 'dmz' } },
});
const storage = (settings) => ({
  networks: { storage: { ...DMZ, ipv6: DMZ_IPV6, ...settings } },
  workers: { data: { count: 1, nics: ['storage'] } },
});
const proxied = (...noProxy) => ({ mirrors: { httpProxy: 'http://192.0.2.5:3128', noProxy } });
const pools = (...addresses) => ({ addons: { metallb: { addresses } } });
const parsed = (changes) => parseSpec(exampleText('k3s-minimal', changes));
const ipv6Of = ({ machines }) => machines.map(({ ipv6 }) => ipv6);

it.each([
  [dual({ gateway: undefined }), 'gateway'],
  [dual({ gateway: '192.0.2.1' }), 'This address is IPv4'],
  [dual({ gateway: '2001:db8:2::1' }), "outside the machines' subnet 2001:db8:1::/64"],
  [dual({ addresses: '2001:db8:1::50-2001:db8:1::6f' }), 'Add the prefix length'],
  [dual({ addresses: ['2001:db8:1::50'] }), 'as in 2001:db8::50/64'],
  [dual({ addresses: ['2001:db8:1::50-6f/64', '2001:db8:2::1'] }), 'not in the subnet'],
  [dual({ addresses: '2001:db8:1::50-2001:db8:2::50/64' }), 'not in the same /64'],
  [dual({ addresses: '2001:db8:1::50-192.0.2.9/64' }), 'This address is IPv4'],
  [dual({ addresses: '2001:db8:1::50-6f/129' }), '/1 to /128'],
  [dual({ addresses: 'fe80::50-6f/64' }), 'link-local'],
  [dual({ addresses: 'ff02::50-6f/64' }), 'cannot be assigned to a machine'],
  [dual({ addresses: '::ffff:192.0.2.50/64' }), 'cannot be assigned to a machine'],
  [dual({ addresses: '2001:db8:1::50-52/64' }), 'network.ipv6.addresses is too small'],
  [dual({ podCidr: 'fd00::/32' }), 'must be /48 to /64'],
  [dual({ podCidr: 'fd00::/80' }), 'must be /48 to /64'],
  [dual({ podCidr: 'fd00::/63' }), 'large enough for only 2 of 5 nodes'],
  [dual({ podCidr: 'fd00::1/56' }), 'Did you mean "fd00::/56"?'],
  [dual({ podCidr: '2001:db8:1::/56' }), 'overlaps 2001:db8:1::/64'],
  [dual({ serviceCidr: 'fd00::/64' }), 'must be /108 to /124'],
  [dual({ serviceCidr: 'fd00:10:244::/112' }), 'of network.ipv6.podCidr'],
  [{ network: { ...IPV4, podCidr: 'fd00::/56' } }, 'go under network.ipv6'],
  [{ network: { ...IPV4, podCidr: '10.42.0.0/16,fd00::/56' } }, 'Write only one subnet'],
  [{ network: { ...IPV4, dns: ['2001:db8::53'] } }, 'not dual-stack'],
  [pools('2001:db8:1::100/120'), 'not dual-stack'],
  [{ ...dual(), ...pools('2001:DB8:1:0::60') }, 'overlaps network.ipv6.addresses'],
  [{ ...dual(), ...pools('fd00:10:96::/120') }, 'overlaps network.ipv6.serviceCidr'],
  [{ ...dual(), ...edge() }, 'Set ipv6.addresses and ipv6.gateway'],
  [{ ...dual(), ...edge({ addresses: DMZ_IPV6.addresses }) }, 'and ipv6.gateway'],
  [{ ...dual(), ...edge({ ...DMZ_IPV6, addresses: '2001:db8:1::/64' }) }, 'needs its own subnet'],
  [edge(DMZ_IPV6), 'not dual-stack'],
  [{ network: { ...dual().network, mtu: 1349 } }, 'network.mtu must be at least 1350'],
  [storage({ mtu: 1279 }), 'networks.storage.mtu must be at least 1280'],
  [proxied('fd00::/129'), 'an address or a subnet'],
])('refuses %j', (changes, words) => {
  const messages = parsed(changes).problems.map(({ message }) => message);
  expect(messages).toEqual([expect.stringContaining(words)]);
});

it.each([
  { network: { ...dual().network, mtu: 1350 } },
  { network: { ...IPV4, mtu: 1200 } },
  storage({ mtu: 1280 }),
])('takes the MTU in %j', (changes) => {
  expect(parsed(changes).problems).toEqual([]);
});

it('refuses dual stack for OKD', () => {
  const { network } = example('okd');
  const spec = example('okd', { network: { ...IPV4, domain: network.domain, ipv6: IPV6 } });
  expect(checkOkd(spec)).toContainEqual(expect.objectContaining({ path: ['network', 'ipv6'] }));
});

it.each([
  ['2001:DB8:1::50-2001:DB8:1::6F/64', '2001:DB8:1::1'],
  ['2001:0db8:0001:0000:0000:0000:0000:0050 – 2001:db8:1:0::6f / 64', '2001:db8:1:0:0:0:0:1/64'],
  ['2001:db8:1::50/64-2001:db8:1::0.0.0.111', '[2001:db8:1::1]'],
  ['2001:db8:1::50-6f/64', '2001:db8:1::0001%eth0'],
])('reads %s as the usual spelling', (addresses, gateway) => {
  const { network } = example('k3s-minimal', dual({ addresses, gateway }));
  expect(network).toEqual(example('k3s-minimal', dual()).network);
});

it('hands out a whole /64 without its own address, its gateway or its DNS server', () => {
  const { network } = dual({ addresses: '2001:db8:1::/64' });
  const found = ipv6Of(parsed({ network: { ...network, dns: ['2001:db8:1::0003'] } }));
  expect(found).toEqual([2, 4, 5, 6, 7].map((last) => `2001:db8:1::${last}/64`));
});

it('gives a machine on another network the addresses of that one', () => {
  expect(ipv6Of(parsed({ ...dual(), ...edge(DMZ_IPV6) })).at(-1)).toBe('2001:db8:2::1/64');
});

it('keeps an address when the range moves, and refuses another subnet', () => {
  const existing = parsed(dual()).machines.map((machine, vmid) => ({ ...machine, vmid }));
  const assigned = (ipv6) => assignMachines(example('k3s-minimal', dual(ipv6)), existing);
  expect(ipv6Of(assigned({ addresses: '2001:db8:1::a0-af/64' }))).toEqual(
    ipv6Of({ machines: existing }),
  );
  expect(assigned(DMZ_IPV6).problems[0].message).toContain('2001:db8:1::50/64, which is not in');
});

it('gives a new machine the highest address while another cannot be read', () => {
  const [first, second] = parsed(dual()).machines.map((machine, vmid) => ({ ...machine, vmid }));
  const unread = { ...second, ipv6: undefined, isUnread: true };
  const found = ipv6Of(assignMachines(example('k3s-minimal', dual()), [first, unread]));
  expect(found.slice(0, 3)).toEqual(['50', '51', '6f'].map((last) => `2001:db8:1::${last}/64`));
});

it('keeps both families away from the proxy', () => {
  const { spec, machines } = parsed({ ...dual(), mirrors: { httpProxy: 'http://192.0.2.5:3128' } });
  expect(proxyVariables(spec, machines[0]).NO_PROXY.split(',')).toEqual(
    expect.arrayContaining([
      '192.0.2.0/24',
      '2001:db8:1::/64',
      'fd00:10:244::/56',
      'fd00:10:96::/112',
    ]),
  );
});

it("lets IPv6 addresses bypass the proxy, and keeps them out of apt's config", () => {
  const { spec, machines } = parsed({ ...dual(), ...proxied('2001:DB8:0::10', 'fd00::/8') });
  expect(proxyVariables(spec, machines[0]).NO_PROXY).toMatch(/,2001:db8::10,fd00::\/8$/);
  expect(aptProxySettings(spec.mirrors)).not.toContain('DIRECT');
});

it.each([
  ['10.42.0.0/16,fd00:10:244:0::/56', dual(), []],
  ['10.42.0.0/16', {}, []],
  ['10.42.0.0/16, FD00:1::/56', dual(), ['Set `network.ipv6.podCidr` to "fd00:1::/56"']],
  [
    '10.9.0.0/16,fd00:1::/56',
    {},
    ['Set `network.podCidr` to "10.9.0.0/16"', 'Add `network.ipv6`, with'],
  ],
  ['10.42.0.0/16', dual(), ['Remove `network.ipv6`']],
  ['fd00:10:244::/56,10.42.0.0/16', dual(), ['primary IP family is IPv4']],
])('compares a cluster that has %s with %j', (value, changes, advice) => {
  const { network } = example('k3s-minimal', changes);
  const problems = compareCidrs(network, 'podCidr', { name: 'cluster-cidr', value });
  expect(problems).toMatchObject(
    advice.map((words) => ({ message: expect.stringContaining(words) })),
  );
});

it("tells runs that take the same IPv6 addresses by their locks' names, which stay short", () => {
  const ours = coveringRanges(['192.0.2.50', '2001:db8:1::50', '2001:db8:1::51']);
  const meets = (block) => shareAddresses(ours, coveringRanges([block]));
  expect(['2001:db8:1::51', '2001:db8:1::/64'].map(meets)).toEqual([true, true]);
  expect(['2001:db8:1::52', '2001:db8:2::51'].map(meets)).toEqual([false, false]);
  expect(encodeRange(coveringRanges(['2001:db8:1::/64'])[0]).length).toBeLessThan(16);
});

it("reads only well-formed pools from another cluster's record", () => {
  expect(['fd00::/64', 'fd00::1-fd00::9', '192.0.2.8/30'].every(isBlock)).toBe(true);
  expect(['fd00::/129', 'fd00::1-192.0.2.9', '192.0.2.8/33', 'fe80::1%0'].some(isBlock)).toBe(
    false,
  );
});
