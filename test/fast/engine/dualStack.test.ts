// @module-tag e2e
import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { checkBackupFits } from '../../../src/engine/checks/restore';
import { replace } from '../../../src/operations/replace';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { example, exampleText, expectWholeLife, messagesOf, startWorld } from '../../support/world';
import { cluster, inProxmox, kubernetesOf, workers } from './dayTwo/helpers';

const [SERVER, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const NOTHING = { problems: [], changes: [], steps: [] };
const IPV4 = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
const IPV6 = { addresses: '2001:db8:1::50-6f/64', gateway: 'fe80::1' };
const STORAGE = {
  bridge: 'vmbr1',
  addresses: '198.51.100.10-29/24',
  ipv6: { addresses: 'fd00:9::/64' },
};

const dual = (ipv6 = {}) => ({ network: { ...IPV4, ipv6: { ...IPV6, ...ipv6 } } });
const withStorage = (settings) => ({ networks: { storage: STORAGE }, ...workers(1, settings) });
const addressesOf = (world, name) => world.guests.guest(name).system.addresses;

async function built(spec) {
  const world = await startWorld();
  await world.apply(spec);
  return world;
}

async function certifiedNames(world, name) {
  const pem = await world.read(name, '/etc/kubernetes/pki/apiserver.crt');
  return new X509Certificate(pem).subjectAltName;
}

it.each([8, 9])('builds the example with two families on Proxmox VE %i', async (pve) => {
  const world = await startWorld({ pve });
  await expectWholeLife(world, example('kubeadm-networks'), 4, async () => {
    expect(addressesOf(world, 'fabric-data-3')).toEqual([
      '192.0.2.158',
      '2001:db8:1::53',
      '198.51.100.12',
    ]);
    const netplan = parse(await world.read('fabric-cp-1', '/etc/netplan/50-cloud-init.yaml'));
    expect(netplan.network.ethernets.eth0.routes).toContainEqual({
      to: '::/0',
      via: '2001:db8:1::1',
    });
    expect(await world.read('fabric-cp-1', '/proc/sys/net/ipv6/conf/all/forwarding')).toBe('1\n');
    expect(await certifiedNames(world, 'fabric-cp-1')).toContain('2001:DB8:1:0:0:0:0:50');
    const kubernetes = kubernetesOf(world, 'fabric-cp-1');
    const { data } = kubernetes.get('ConfigMap', 'kube-flannel-cfg', 'kube-flannel');
    expect(JSON.parse(data['net-conf.json'])).toMatchObject({
      EnableIPv6: true,
      IPv6Network: 'fd00:10:244::/56',
    });
  });
});

it(
  "keeps each kubeadm control plane's IPv6 address in its certificate",
  { tags: ['slow'] },
  async () => {
    const changes = { ...dual(), controlPlane: { count: 2 } };
    const world = await built(cluster('kubeadm', changes));
    expect(await certifiedNames(world, 'homelab-cp-2')).toContain('2001:DB8:1:0:0:0:0:51');
    const api = { address: '192.0.2.49', hostname: 'k8s.example.com' };
    await world.apply(cluster('kubeadm', { ...changes, api }));
    expect(await certifiedNames(world, 'homelab-cp-2')).toMatch(/k8s\.example\.com.*:51/);
  },
);

it('gives k3s both families, in a container too, and passes the addresses on', async () => {
  const addons = { metallb: { addresses: ['192.0.2.200-192.0.2.203', '2001:db8:1::100/126'] } };
  const spec = cluster('k3s', {
    ...dual(),
    ...withStorage({ type: 'lxc', nics: ['storage'] }),
    addons,
  });
  const world = await built(spec);
  expect(parse(await world.read(SERVER, '/etc/rancher/k3s/config.yaml'))).toMatchObject({
    'node-ip': '192.0.2.50,2001:db8:1::50',
    'cluster-cidr': '10.42.0.0/16,fd00:10:244::/56',
    'service-cidr': '10.43.0.0/16,fd00:10:96::/112',
    'flannel-ipv6-masq': true,
  });
  const { net0, net1 } = world.guest(WORKER).config;
  expect(net0.split(',')).toEqual(expect.arrayContaining(['ip6=2001:db8:1::51/64', 'gw6=fe80::1']));
  expect(net1).toContain('ip6=fd00:9::1/64');
  expect(await world.plan(spec)).toMatchObject(NOTHING);

  // A new machine would get another address from this range.
  const moved = {
    ...spec,
    network: cluster('k3s', dual({ addresses: '2001:db8:1::a0-af/64' })).network,
  };
  const plan = await world.withSession((session) =>
    replace(WORKER).plan({ session, spec: moved, specFolder: world.folder }, quietActivity()),
  );
  await world.run(plan);
  expect(world.guest(WORKER).config).toMatchObject({ net0, net1 });
});

it.each(['k3s', 'talos'])('gives %s a static IPv6 address beside DHCP', async (distribution) => {
  const spec = cluster(distribution, { network: { dhcp: true, ipv6: IPV6 } });
  const world = await built(spec);
  expect(addressesOf(world, SERVER)).toEqual([world.record(SERVER).address, '2001:db8:1::50']);
  expect((await world.plan(spec)).changes).toEqual([]);
});

it(
  'adds a NIC with both families, and reads them from a machine whose record is lost',
  { tags: ['slow'] },
  async () => {
    const first = dual({ addresses: '2001:db8:1::60-6f/64' });
    const world = await built(cluster('k3s', { ...first, ...withStorage() }));
    const changes = withStorage({ nics: ['storage'] });
    await world.apply(cluster('k3s', { ...first, ...changes }));
    expect(addressesOf(world, WORKER)).toContain('fd00:9::1');

    const { nics, vmid } = world.record(WORKER);
    await inProxmox(world, WORKER).edit({ description: 'My notes' });
    const file = join(world.folder, 'homelab.slipway.yaml');
    writeFileSync(
      file,
      exampleText('k3s-minimal', { ...dual(), ...changes, controlPlane: { count: 1 } }),
    );
    const adopted = await runCli(['adopt', file, WORKER, String(vmid), '--yes'], world.env);
    expect(adopted).toMatchObject({ status: 0 });
    expect(world.record(WORKER)).toMatchObject({ nics, ipv6: '2001:db8:1::61/64' });
  },
);

it('refuses to turn dual stack on or off, other CIDRs, and addresses that are taken', async () => {
  const addons = { metallb: { addresses: ['2001:db8:1::100-10f'] } };
  const world = await built(cluster('k3s', { ...dual(), addons }));
  const refusals = async (changes) => messagesOf(await world.plan(cluster('k3s', changes)));
  const toggling = [expect.stringContaining('Dual stack cannot be turned on or off')];
  expect(await refusals({})).toEqual(toggling);
  expect(await refusals(dual({ serviceCidr: 'fd00:1::/112' }))).toEqual([
    expect.stringContaining('`serviceCidr: fd00:10:96::/112`'),
  ]);

  const network = { ...IPV4, addresses: '192.0.2.80-84/24' };
  const other = (addresses) => {
    const ipv6 = addresses && { ...IPV6, addresses };
    return { name: 'other', api: undefined, network: { ...network, ipv6 } };
  };
  await inProxmox(world, SERVER).edit({ ipconfig3: 'ip6=2001:DB8:1:0::0070/64' });
  for (const [last, holder] of [
    ['50', SERVER],
    ['70', SERVER],
    ['108', 'the MetalLB pool'],
  ]) {
    expect(await refusals(other(`2001:db8:1::${last}/64`))).toEqual([
      expect.stringMatching(`2001:db8:1::${last}, the address for other-cp-1, .*${holder}`),
    ]);
  }
  await world.apply(cluster('k3s', other()));
  expect(await refusals(other('2001:db8:1::90/64'))).toEqual(toggling);
});

it('restores a backup only with the families and CIDRs that it has', () => {
  const spec = cluster('k3s', dual());
  const { podCidr, serviceCidr, ipv6 } = spec.network;
  const fits = (wanted, had) => {
    const settings = { podCidr, serviceCidr, ipv6: had };
    const facts = { cluster: 'homelab', distribution: 'k3s', holds: 'etcd', settings };
    return checkBackupFits(wanted, { name: 'backup', facts }).map(({ message }) => message);
  };
  expect(fits(spec, ipv6)).toEqual([]);
  expect(fits(spec)).toEqual([expect.stringContaining('has only IPv4')]);
  expect(fits(cluster('k3s'), ipv6)).toEqual([expect.stringContaining('fd00:10:244::/56')]);
});
