// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { withNode } from '../../../../src/distributions/talos/talosctl';
import { withLinks } from '../../../../src/engine/connections/guestLinks';
import { writeRecord } from '../../../../src/machines/record';
import { generateSshKeyPair } from '../../../../src/net/sshKeys';
import { describeOutages } from '../../../../src/operations/planText';
import { quietActivity } from '../../../../src/support/activity';
import { messagesOf, smallCluster, startWorld } from '../../../support/world';
import { cluster, inProxmox, kubernetesOf, workers } from './helpers';

const [CP, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const K3S = '/etc/rancher/k3s/config.yaml';

function detailsOf({ changes }, name) {
  return changes.filter(({ target }) => target === name).flatMap(({ details = [] }) => details);
}

function handEdits({ problems }) {
  return problems
    .filter(({ code }) => code === 'hand-edit')
    .map(({ message }) => /manual edits to (.*)\. To keep/.exec(message)![1]);
}

function append(world, machine, path, text) {
  return world.onGuest(machine, async (shell) => {
    await shell.writeFile({ path, content: (await shell.readFile(path)) + text, mode: '0600' });
  });
}

describe('on k3s', () => {
  it('lists old and new values, and what is drained, and says unknown of a stopped machine', async () => {
    const world = await startWorld();
    const { publicKey } = generateSshKeyPair('ada');
    const network = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
    const before = {
      memory: '4GiB',
      packages: ['jq'],
      labels: { a: '1' },
      taints: ['t:NoSchedule'],
    };
    await world.apply(
      smallCluster({
        ...workers(1, before),
        network: { ...network, dns: ['192.0.2.2'] },
        k3s: { config: { 'kubelet-arg': ['max-pods=100'], debug: true } },
      }),
    );
    const spec = smallCluster({
      ...workers(1, { memory: '6GiB', packages: ['git'], labels: { a: '2' } }),
      network: { ...network, dns: ['192.0.2.3'] },
      ssh: { authorizedKeys: [publicKey] },
      mirrors: { aptProxy: 'http://192.0.2.1:3142' },
      k3s: { config: { 'kubelet-arg': ['max-pods=200'] } },
    });
    const plan = await world.plan(spec);
    expect(handEdits(plan)).toEqual([]);
    expect(detailsOf(plan, WORKER)).toEqual([
      { key: 'ssh.authorizedKeys', from: [], to: [expect.stringMatching(/^SHA256:\S+ ada$/)] },
      { key: 'network.dns', from: ['192.0.2.2'], to: ['192.0.2.3'] },
      { key: 'mirrors.aptProxy', to: 'http://192.0.2.1:3142' },
      { key: 'packages', from: ['jq'], to: ['git'] },
      { key: 'labels.a', from: '1', to: '2' },
      { key: 'taints', from: ['t:NoSchedule'], to: [] },
      { key: 'k3s.agentConfig.node-taint', from: ['t:NoSchedule'] },
      { key: 'k3s.agentConfig.kubelet-arg', from: ['max-pods=100'], to: ['max-pods=200'] },
      { key: 'k3s.agentConfig.debug', from: true },
      { key: 'memory', from: '4GiB', to: '6GiB' },
    ]);
    expect(describeOutages(plan)).toEqual([`To be drained and rebooted: ${WORKER}`]);

    await inProxmox(world, WORKER).power('stop');
    expect(detailsOf(await world.plan(spec), WORKER)).toEqual(
      expect.arrayContaining([
        { key: 'packages', from: '<unknown>', to: ['git'] },
        { key: 'k3s', from: '<unknown>', to: { 'kubelet-arg': ['max-pods=200'] } },
      ]),
    );
  });

  it('shows no secret when one changes, or leaves the spec', async () => {
    const world = await startWorld();
    const withBucket = (value) => smallCluster({ k3s: { config: { 'etcd-s3-bucket': value } } });
    const secret = withBucket({ $secret: { env: 'BUCKET' } });
    const key = 'k3s.config.etcd-s3-bucket';
    world.env.BUCKET = 'first-hidden';
    await world.apply(secret);

    world.env.BUCKET = 'second-hidden';
    const changed = [{ key, from: '<secret>', to: '<changed secret>' }];
    expect(detailsOf(await world.plan(secret), CP)).toEqual(changed);
    expect(detailsOf(await world.plan(withBucket('second-hidden')), CP)).toEqual(changed);
    const removed = await world.plan(smallCluster());
    expect(detailsOf(removed, CP)).toEqual([{ key, from: '<secret>' }]);
    expect(JSON.stringify(removed)).not.toContain('hidden');
    expect(handEdits(removed)).toEqual([]);
  });

  it('shows the plain items of a list in which a secret moves', async () => {
    const world = await startWorld();
    world.env.FLAG = 'node-labels=hidden';
    const secret = { $secret: { env: 'FLAG' } };
    const withFlags = (...flags) => smallCluster({ k3s: { config: { 'kubelet-arg': flags } } });
    await world.apply(withFlags(secret));
    expect(detailsOf(await world.plan(withFlags('v=2', secret)), CP)).toEqual([
      { key: 'k3s.config.kubelet-arg', from: ['<secret>'], to: ['v=2', '<secret>'] },
    ]);
  });

  it("refuses more secrets than a machine's notes can record, before any change", async () => {
    const world = await startWorld();
    const withSecrets = (count) => {
      const names = Array.from({ length: count }, (_, index) => `LABEL_${index}`);
      for (const name of names) world.env[name] = `${name}=hidden`;
      const labels = names.map((env) => ({ $secret: { env } }));
      return smallCluster({ k3s: { config: { 'node-label': labels } } });
    };
    const refusal = expect.stringMatching(/record of homelab-cp-1 .* 8 KiB/);
    expect(messagesOf(await world.plan(withSecrets(130)))).toEqual([refusal]);
    expect(messagesOf(await world.plan(withSecrets(50)))).toEqual([]);
    await world.apply(smallCluster());
    expect(messagesOf(await world.plan(withSecrets(130)))).toEqual([refusal]);
  });

  it('names the edits by hand that it would overwrite, and no others', async () => {
    const world = await startWorld();
    const withPods = (count) =>
      smallCluster({ k3s: { config: { 'kubelet-arg': [`max-pods=${count}`] } } });
    await world.apply(withPods(100));
    await append(world, WORKER, K3S, 'debug: true\n');
    await append(world, CP, K3S, '# Only a comment.\n');
    expect(await world.plan(withPods(100))).toMatchObject({ problems: [], changes: [] });

    await inProxmox(world, CP).edit({ onboot: 0 });
    const expected = [`the config in Proxmox of ${CP}: startOnBoot`, `${K3S} of ${WORKER}: debug`];
    expect(handEdits(await world.plan(withPods(200)))).toEqual(expected);

    // As the first release left them.
    for (const name of [CP, WORKER]) {
      const description = writeRecord({ ...world.record(name), configs: undefined });
      world.proxmox.changeGuest(world.guest(name).vmid, { description });
    }
    const plan = await world.plan(withPods(200));
    expect(handEdits(plan)).toEqual(expected);
    await world.run(plan);
    expect(handEdits(await world.plan(withPods(300)))).toEqual([]);

    await append(world, WORKER, K3S, 'token: [broken\n');
    const unreadable = await world.plan(withPods(300));
    expect(handEdits(unreadable)).toEqual([`${K3S} of ${WORKER}`]);
    expect(detailsOf(unreadable, WORKER)).toMatchObject([{ key: 'k3s', from: '<unknown>' }]);
  });
});

it("compares kubeadm's files and ConfigMaps, without its defaults", async () => {
  const world = await startWorld();
  const specWith = (kubeadm, version = 'v1.34.1') =>
    cluster('kubeadm', { ...workers(1), version, kubeadm });
  const before = { kubeletConfiguration: { maxPods: 100, podPidsLimit: 500 } };
  await world.apply(specWith(before));
  const after = {
    kubeletConfiguration: { maxPods: 200 },
    kubeProxyConfiguration: { mode: 'nftables' },
  };
  const plan = await world.plan(specWith(after));
  expect(handEdits(plan)).toEqual([]);
  expect(detailsOf(plan, CP)).toEqual([
    { key: 'kubeadm.kubeletConfiguration.maxPods', from: 100, to: 200 },
    { key: 'kubeadm.kubeletConfiguration.podPidsLimit', from: 500 },
    { key: 'kubeadm.kubeProxyConfiguration.mode', from: '', to: 'nftables' },
  ]);

  const { from, to } = plan.files.find(({ machine }) => machine === WORKER);
  expect(parse(to)).toEqual({ ...parse(from), maxPods: 200, podPidsLimit: undefined });

  const [kubelet, manifest] = [
    '/var/lib/kubelet/config.yaml',
    '/etc/kubernetes/manifests/kube-apiserver.yaml',
  ];
  await append(world, WORKER, kubelet, 'serializeImagePulls: false\n');
  await append(world, CP, manifest, 'spec: { priority: 1 }\n');
  const kubernetes = kubernetesOf(world, CP);
  const stored = kubernetes.get('ConfigMap', 'kubeadm-config', 'kube-system');
  const edited = { ...parse(stored.data.ClusterConfiguration), imageRepository: 'example.com' };
  kubernetes.put({ ...stored, data: { ClusterConfiguration: stringify(edited) } });
  const files = [`${manifest} of ${CP}`, `${kubelet} of ${WORKER}: serializeImagePulls`];
  expect(handEdits(await world.plan(specWith(after)))).toEqual(
    files.toSpliced(1, 0, 'ConfigMap kubeadm-config: imageRepository'),
  );

  const upgrade = await world.plan(specWith(before, 'v1.34.2'));
  expect(handEdits(upgrade)).toEqual(files);
  expect(detailsOf(upgrade, CP)).toEqual([{ key: 'version', from: 'v1.34.1', to: 'v1.34.2' }]);
  await world.run(upgrade);
  expect(handEdits(await world.plan(specWith(after, 'v1.34.2')))).toEqual([]);
});

it(
  "compares a Talos machine config, and shows none of the cluster's secrets",
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    world.env.MOTTO = 'hidden words';
    const patched = (...all) => cluster('talos', { talos: { patches: { all } } });
    const swappiness = (value) => ({ machine: { sysctls: { 'vm.swappiness': value } } });
    await world.apply(
      patched(swappiness('1'), {
        machine: { nodeAnnotations: { motto: { $secret: { env: 'MOTTO' } } } },
      }),
    );
    const plan = await world.plan(patched(swappiness('2')));
    expect(handEdits(plan)).toEqual([]);
    expect(detailsOf(plan, CP)).toEqual([
      { key: 'talos.machine.sysctls["vm.swappiness"]', from: '1', to: '2' },
      { key: 'talos.machine.nodeAnnotations.motto', from: '<secret>' },
    ]);
    expect(describeOutages(plan)).toEqual([`To be rebooted if necessary: ${CP}`]);

    // The diff editor gets the whole config, and not only the keys that change.
    const [{ from, to }] = plan.files;
    const real = parseAllDocuments(world.guests.guest(CP).talosConfig.text)[0].toJS();
    const own = [real.machine, real.cluster].flatMap(({ ca, token }) => [ca.key, token]);
    const secrets = [...own, 'hidden words'];
    expect(secrets).not.toContain(undefined);
    expect(secrets.filter((secret) => (from + to).includes(secret))).toEqual([]);
    expect([from, to].map((text) => parse(text).machine.sysctls['vm.swappiness'])).toEqual([
      '1',
      '2',
    ]);

    const activity = quietActivity();
    await world.withSession((session) =>
      withLinks(session, async (links) => {
        const node = links.guest(world.record(CP), activity);
        const read = ['get', 'machineconfig', 'v1alpha1', '--output=jsonpath={.spec}'];
        const documents = parseAllDocuments(
          await withNode(node, activity, (call) => call(...read)),
        );
        documents[0].setIn(['machine', 'sysctls', 'fs.file-max'], '9');
        const files = { 'edited.yaml': documents.map(String).join('') };
        await withNode(
          node,
          activity,
          (call) => call('apply-config', '--mode=no-reboot', '--file=edited.yaml'),
          { files },
        );
      }),
    );
    expect(handEdits(await world.plan(patched(swappiness('2'))))).toEqual([
      `the machine config of ${CP}: machine.sysctls["fs.file-max"]`,
    ]);
  },
);

it("lists a balancer's new backends, and names its file once that was edited", async () => {
  const world = await startWorld();
  const [BALANCER, HAPROXY] = ['homelab-lb-1', '/etc/haproxy/haproxy.cfg'];
  const api = { address: '192.0.2.49', haproxy: { count: 1 } };
  await world.apply(cluster('k3s', { api }));
  const grown = cluster('k3s', { api, controlPlane: { count: 2 } });
  const plan = await world.plan(grown);
  expect(handEdits(plan)).toEqual([]);
  expect(detailsOf(plan, BALANCER)).toEqual([
    { key: HAPROXY, from: [], to: [expect.stringMatching(/^server homelab-cp-2 /)] },
  ]);

  await append(world, BALANCER, HAPROXY, '  stats auth admin:hidden\n');
  const edited = await world.plan(grown);
  expect(handEdits(edited)).toEqual([`${HAPROXY} of ${BALANCER}`]);
  expect(JSON.stringify(edited)).not.toContain('hidden');
});

it('refuses to destroy a protected cluster until the key is removed and that is applied', async () => {
  const world = await startWorld();
  const [plain, guarded] = [smallCluster(), smallCluster({ protect: true })];
  const refusal = async (spec) => (await world.planDestroy(spec)).problems.map(({ code }) => code);
  const line = (to) => ({
    target: 'cluster/homelab',
    effect: 'live',
    details: [{ key: 'protect', from: !to, to }],
  });
  const first = await world.plan(guarded);
  expect(first.changes).toContainEqual(expect.objectContaining(line(true)));
  await world.run(first);
  expect(await world.plan(guarded)).toMatchObject({ changes: [], steps: [] });
  expect(await refusal(guarded)).toEqual(['protected']);
  expect(await refusal(plain)).toEqual(['protected']);
  expect(await world.plan(plain, { only: [CP, WORKER] })).toMatchObject({ changes: [], steps: [] });

  for (const spec of [plain, guarded, plain]) {
    const plan = await world.plan(spec);
    expect(plan.changes).toMatchObject([line(spec.protect)]);
    expect(plan.steps.map(({ key }) => key.kind)).toEqual(['update-record', 'update-record']);
    await world.run(plan);
    expect(await refusal(plain)).toEqual(spec.protect ? ['protected'] : []);
  }
  expect(messagesOf(await world.planDestroy(plain))).toEqual([]);
});
