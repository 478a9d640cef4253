// A dual-stack cluster through a restore, a lost host and a takeover, and with volumes.
import { X509Certificate } from 'node:crypto';
import { expect, it } from 'vitest';
import { applyWith } from '../../../src/operations/apply';
import { replace } from '../../../src/operations/replace';
import {
  CP,
  joinedCluster,
  OLD_CP,
  OLD_WORKER,
  WORKER as NEW_WORKER,
} from '../../support/takeover';
import { messagesOf, startWorld } from '../../support/world';
import { cluster, expectSettled, kubernetesOf } from './dayTwo/helpers';
import { planOf } from './dayTwo/maintenanceHelpers';
import { backedUp, CP1, expectRestored, planRestore, SMALL, WORKER } from './restore/helpers';

const SLOW = { tags: ['slow'], timeout: 300_000 };
const IPV4 = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };

const ipv6 = (addresses, cidrs = {}) => ({ ipv6: { addresses, gateway: 'fe80::1', ...cidrs } });
const dual = (addresses = '2001:db8:1::50-6f/64') => ({ network: { ...IPV4, ...ipv6(addresses) } });
const ipv6Of = (world, ...names) =>
  names.map((name) => world.guests.guest(name).system.addresses[1]);

it.each(['k3s', 'kubeadm', 'talos'])(
  'restores %s in place, and on another Proxmox in another IPv6 subnet',
  SLOW,
  async (distribution) => {
    const made = await backedUp(distribution, { ...SMALL, ...dual() });
    await made.world.run(await planRestore(made));
    await expectRestored(made);
    expect(ipv6Of(made.world, CP1, WORKER)).toEqual(['2001:db8:1::50', '2001:db8:1::51']);

    const world = await startWorld();
    const single = await planRestore({ ...made, world, spec: cluster(distribution, SMALL) });
    expect(messagesOf(single)).toEqual([expect.stringContaining('is dual-stack')]);
    const spec = cluster(distribution, { ...SMALL, ...dual('2001:db8:2::/64') });
    const elsewhere = { ...made, spec, world };
    await world.run(await planRestore(elsewhere));
    await expectRestored(elsewhere);
    expect(ipv6Of(world, CP1, WORKER)).toEqual(['2001:db8:2::1', '2001:db8:2::2']);
  },
);

it('never gives away the IPv6 address of a machine on a lost host', SLOW, async () => {
  const world = await startWorld();
  const specWith = (...hosts) =>
    cluster('k3s', {
      ...dual(),
      controlPlane: { hosts: ['pve1'] },
      workers: { general: { hosts } },
    });
  await world.apply(specWith('pve2', 'pve3'));
  // This leaves a free address below that of the machine which is then lost.
  const spec = specWith('pve3');
  await world.apply(spec, { deleteData: true });
  const { ipv6: lost } = world.record('homelab-general-2');
  await world.proxmox.setHostOnline('pve3', false);
  await world.run(await planOf(world, applyWith({ lostHosts: ['pve3'] }), spec));
  await expectSettled(world, spec);
  expect(lost).toBe('2001:db8:1::52/64');
  const wider = specWith('pve1', 'pve2');
  await world.apply(wider);
  const names = (await world.status(wider)).machines.map(({ name }) => name);
  expect(ipv6Of(world, ...names)).toEqual(['50', '6f', '6e'].map((last) => `2001:db8:1::${last}`));
});

it('takes over a kubeadm cluster once the machines have both families', SLOW, async () => {
  const old = { network: ipv6('2001:db8:1::70-7f/64', { podCidr: 'fd00:42::/56' }) };
  const { world, joined, own, retire } = await joinedCluster('kubeadm', {}, old);
  const kubernetes = kubernetesOf(world, OLD_CP);
  const stored = kubernetes.get('ConfigMap', 'kubeadm-config', 'kube-system');
  // kubeadm keeps the spelling that it was given.
  const ClusterConfiguration = stored.data.ClusterConfiguration.replace(':42::', ':42:0::');
  kubernetes.put({ ...stored, data: { ClusterConfiguration } });
  expect(messagesOf(await world.plan(own()))).toContainEqual(
    expect.stringMatching(/:42:0::.*Add `network.ipv6`, with `podCidr: "fd00:42::\/56"`/),
  );

  const network = ipv6('2001:db8:1::150-15f/64', { podCidr: 'fd00:42::/56' });
  const changes = { network, controlPlane: { count: 2 } };
  await world.apply(joined(changes));
  const spec = own({ ...changes, api: { address: '192.0.2.149' } });
  const refusal = expect.stringMatching(`${CP} was created without .ipv6.* replace the machine`);
  expect(messagesOf(await world.plan(spec))).toContainEqual(refusal);
  for (const name of [NEW_WORKER, CP])
    await world.run(await planOf(world, replace(name), joined(changes)));

  await retire(OLD_WORKER, OLD_CP);
  await world.apply(spec);
  await expectSettled(world, spec);
  const held = ipv6Of(world, CP, 'new-cp-2', NEW_WORKER).sort();
  expect(held).toEqual([150, 151, 152].map((last) => `2001:db8:1::${last}`));
  const certificate = await world.read(CP, '/etc/kubernetes/pki/apiserver.crt');
  expect(new X509Certificate(certificate).checkIP(ipv6Of(world, CP)[0])).toBeDefined();
});

it('takes over a dual-stack k3s cluster with its own CIDRs only', SLOW, async () => {
  const network = ipv6('2001:db8:1::150-15f/64');
  const old = { network: ipv6('2001:db8:1::70-7f/64') };
  const { world, own, retire } = await joinedCluster('k3s', { network }, old);
  await retire(OLD_WORKER, OLD_CP);
  const other = own({ network: { ipv6: { ...network.ipv6, podCidr: 'fd00:42::/56' } } });
  expect(messagesOf(await world.plan(other))).toEqual([
    expect.stringContaining('Set `network.ipv6.podCidr` to "fd00:10:244::/56"'),
  ]);
  await world.apply(own({ network }));
  await expectSettled(world, own({ network }));
});

it('lets only a dual-stack cluster send its CSI plugin to an IPv6 address', async () => {
  const world = await startWorld();
  const addons = { proxmoxCsi: { endpoint: '[2001:db8:1::10]:8006' } };
  expect(messagesOf(await world.plan(cluster('k3s', { addons })))).toEqual([
    expect.stringContaining('at 2001:db8:1::10, since the cluster has only IPv4'),
  ]);
  expect(messagesOf(await world.plan(cluster('k3s', { ...dual(), addons })))).toEqual([]);
});
