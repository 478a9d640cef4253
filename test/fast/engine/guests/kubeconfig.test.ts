import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  mergeGuestKubeconfig,
  mergeKubeconfigFile,
} from '../../../../src/operations/kubeconfig/guest';
import { quietActivity } from '../../../../src/support/activity';
import { smallCluster } from '../../../support/world';
import { failureOf } from '../../net/servers';
import { startGuestWorld } from './guestWorld';

const merge = (session, guest, choices = {}) =>
  mergeGuestKubeconfig(session, guest, choices, quietActivity());
const clustersIn = (env) => parse(readFileSync(env.KUBECONFIG, 'utf8')).clusters;

test.each(['k3s', 'rke2', 'kubeadm', 'k0s'])("merges someone else's %s", async (distribution) => {
  const { connect, addVm, env } = await startGuestWorld();
  const { ref } = await addVm(`lab-${distribution}`);
  const merged = await merge(connect(), ref);
  expect(merged).toMatchObject({ context: `lab-${distribution}`, problem: undefined });
  const [{ cluster }] = clustersIn(env);
  expect(cluster.server).toBe('https://192.0.2.200:6443');
  expect(cluster['proxy-url']).toBe(env.SLIPWAY_GUEST_PROXY);
  expect(cluster['tls-server-name']).toBeUndefined();
  await merged.undo();
  expect(existsSync(env.KUBECONFIG)).toBe(false);
});

test('uses SSH without an agent, in any language, and otherwise gives both reasons', async () => {
  const { connect, addVm, writeSshFile, backend } = await startGuestWorld();
  const { ref, inside } = await addVm('lab-rke2', { agent: '0' });
  const stderr = 'cat: Datei oder Verzeichnis nicht gefunden';
  backend.failCommand({
    machine: 'lab-rke2',
    command: 'cat /etc/rancher/k3s',
    times: 'always',
    stderr,
  });
  const { evidence } = await failureOf(merge(connect(), ref));
  expect(evidence).toMatch(/agent: .*not enabled[^]*SSH: .*host key is not in/);
  const hostKey = inside.files.readText('/etc/ssh/ssh_host_ed25519_key.pub');
  writeSshFile('known_hosts', `192.0.2.200 ${hostKey}`);
  expect(await merge(connect(), ref)).toMatchObject({ outcome: 'added', problem: undefined });
});

test('says so when a VM or a container runs no Kubernetes', async () => {
  const { connect, ref, env } = await startGuestWorld();
  for (const name of ['nas', 'pihole']) {
    await expect(merge(connect(), ref(name))).rejects.toThrow(`${name} has no kubeconfig for k3s`);
  }
  expect(existsSync(env.KUBECONFIG)).toBe(false);
});

test(
  "any machine of ours gives its cluster's, also on a computer without the key",
  { tags: ['e2e'] },
  async () => {
    const { connect, ref, apply, folder } = await startGuestWorld();
    await apply(smallCluster());
    const expected = { context: 'homelab', problem: undefined };
    expect(await merge(connect(), ref('homelab-general-1'))).toMatchObject(expected);
    const elsewhere = connect({ SLIPWAY_HOME: join(folder, 'a'), KUBECONFIG: join(folder, 'b') });
    expect(await merge(elsewhere, ref('homelab-cp-1'))).toMatchObject(expected);
  },
);

test('a file is checked through its own proxy, and merged even if nothing answers', async () => {
  const { addVm, env, folder } = await startGuestWorld();
  const { inside } = await addVm('lab-k3s');
  const file = join(folder, 'k3s.yaml');
  const text = inside.files.readText('/etc/rancher/k3s/k3s.yaml');
  writeFileSync(file, text.replace(/( +)server:/, `$1proxy-url: ${env.SLIPWAY_GUEST_PROXY}\n$&`));
  const mergeAt = (server) =>
    mergeKubeconfigFile(file, { name: 'x', server }, env, quietActivity());

  expect((await mergeAt('192.0.2.200')).problem).toBeUndefined();
  expect((await mergeAt('192.0.2.201')).problem).toContain('Cannot reach 192.0.2.201:6443');
  expect(clustersIn(env)[0].cluster).toMatchObject({ server: 'https://192.0.2.201:6443' });
});
