/** @module-tag slow */
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { generateSshKeyPair } from '../../../../src/net/sshKeys';
import { exportSecrets, importSecrets } from '../../../../src/operations/secrets';
import { adminPassword } from '../../../../src/operations/webConsole';
import { identityOf } from '../../../../src/spec/identity';
import { quietActivity } from '../../../../src/support/activity';
import {
  installFolder,
  okdClusterOf,
  okdNetwork,
  ownBalancer,
  smallOkd,
} from '../../../support/okd';
import { messagesOf, startWorld } from '../../../support/world';

// Each call of the installer starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

const withWorkers = (count, changes = {}) =>
  smallOkd({ workers: { general: { count } }, ...changes });

async function expectSettled(world, spec, nodes) {
  expect(await world.nodeNames(spec)).toEqual(nodes);
  expect((await world.status(spec)).state).toBe('ready');
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
  expect(world.bootIsos()).toEqual([]);
}

it('adds and removes a worker years later, from another computer with exported secrets', async () => {
  const world = await startWorld();
  await world.apply(smallOkd());
  await okdClusterOf(world).renewConfigServer();
  const password = readFileSync(join(installFolder(world), 'auth', 'kubeadmin-password'), 'utf8');
  const file = join(world.folder, 'secrets');
  const onCluster = (work, ...args) =>
    world.withSession((session) => work(session, identityOf(smallOkd()), ...args, quietActivity()));
  await onCluster(exportSecrets, file);
  const old = { ...JSON.parse(readFileSync(file, 'utf8')), createdAt: '2020-01-01T00:00:00.000Z' };
  writeFileSync(file, `\ufeff${JSON.stringify(old, undefined, 2).replaceAll('\n', '\r\n')}`);
  rmSync(world.env.SLIPWAY_HOME, { recursive: true });
  expect(messagesOf(await world.plan(withWorkers(1)))).toEqual([
    expect.stringContaining('slipway secrets import'),
  ]);

  await onCluster(importSecrets, file);
  expect(await onCluster(adminPassword)).toBe(password);
  const growing = await world.plan(withWorkers(1));
  expect(growing.machines.map(({ name }) => name)).toEqual(['okd-cp-1', 'okd-general-1']);
  expect(growing.setup[0].text).toContain('okd-general-1.okd.example.com. A 198.51.100.11');
  await world.run(growing);
  await expectSettled(world, withWorkers(1), ['okd-cp-1', 'okd-general-1']);

  await world.apply(smallOkd());
  expect(world.guest('okd-general-1')).toBeUndefined();
  await expectSettled(world, smallOkd(), ['okd-cp-1']);
});

it('keeps its own balancer in step as a worker comes, changes and goes', async () => {
  const world = await startWorld();
  const own = { api: ownBalancer, okd: { serveDhcp: true } };
  const listings = async () => {
    const paths = ['/etc/haproxy/haproxy.cfg', '/etc/slipway-dnsmasq.conf'];
    const files = await Promise.all(paths.map((path) => world.read('okd-lb-1', path)));
    return files.map((text) => text.includes('okd-general-1'));
  };
  await world.apply(smallOkd(own));
  await world.apply(withWorkers(1, own));
  expect(await listings()).toEqual([true, true]);

  const general = { count: 1, memory: '12GiB', labels: { tier: 'web' } };
  const changed = smallOkd({ ...own, workers: { general } });
  await world.apply(changed);
  expect(world.guest('okd-general-1').config.memory).toBe('12288');
  expect(okdClusterOf(world).get('Node', 'okd-general-1').metadata.labels.tier).toBe('web');
  await expectSettled(world, changed, ['okd-cp-1', 'okd-general-1']);

  await world.apply(smallOkd(own));
  expect(await listings()).toEqual([false, false]);
  await expectSettled(world, smallOkd(own), ['okd-cp-1']);
});

it('hands a new version to the cluster, and withdraws a request that it refuses', async () => {
  const world = await startWorld();
  await world.apply(smallOkd({ version: '4.22' }));
  const cluster = okdClusterOf(world);
  const requested = () => cluster.get('ClusterVersion', 'version').spec;
  const newer = smallOkd({ version: '5.0.0-okd-scos.6' });

  cluster.upgradeBlocker = 'an administrator must acknowledge removed APIs';
  await expect(world.apply(newer)).rejects.toThrow('refused to upgrade');
  expect(world.events.find(({ type }) => type === 'failed').error.evidence).toContain(
    'removed APIs',
  );
  expect(requested().desiredUpdate).toBeUndefined();
  expect(readdirSync(join(world.env.SLIPWAY_HOME, 'backups'))).toHaveLength(1);
  expect((await world.status(newer)).version).toBe('4.22.0-okd-scos.10');

  cluster.upgradeBlocker = undefined;
  await world.apply(newer);
  expect(requested()).toMatchObject({
    channel: 'stable-5.0',
    desiredUpdate: { version: newer.version },
  });
  expect(cluster.release).toBe(newer.version);
  expect((await world.status(newer)).version).toBe(newer.version);
  await expectSettled(world, newer, ['okd-cp-1']);

  cluster.put({ ...cluster.get('ClusterVersion', 'version'), spec: { channel: 'my-own' } });
  await expect(world.apply(smallOkd({ version: '5.0.0-okd-scos.7' }))).rejects.toThrow(
    'The channel my-own does not offer this cluster an upgrade to 5.0.0-okd-scos.7',
  );
});

it('refuses what it cannot do, by name and with the reason', async () => {
  const world = await startWorld();
  await world.apply(smallOkd());
  const network = { ...okdNetwork, mtu: 1400, dhcp: true };
  const edits = [
    [{ controlPlane: { count: 3 } }, /okd-cp-2 and okd-cp-3 cannot join.*etcd operator/],
    [{ version: '5.0.0-okd-scos.5' }, /cannot be downgraded/],
    [{ network: { ...network, domain: 'example.org' } }, /`network.domain`/],
    [{ api: ownBalancer }, /`address: 198.51.100.1`.*DNS records/],
    [{ okd: { installConfig: { fips: true } } }, /`okd` settings.*only during installation/],
    [
      { ssh: { authorizedKeys: [generateSshKeyPair('a').publicKey] } },
      /`ssh.authorizedKeys`.*99-master-ssh/,
    ],
  ];
  for (const [changes, words] of edits) {
    expect(messagesOf(await world.plan(smallOkd(changes)))).toContainEqual(
      expect.stringMatching(words),
    );
  }
  const larger = await world.plan(smallOkd({ controlPlane: { count: 1, disk: 200 } }));
  expect(larger.changes).toEqual([]);
  expect(messagesOf(larger, 'warning')).toEqual([expect.stringContaining('only at first boot')]);
});
