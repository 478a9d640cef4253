// A real kubeadm cluster outlives its first computer and a Proxmox host, and is patched, while a
// client writes. Not part of CI.
import { expect, test } from 'vitest';
import { blockServers } from '../../src/distributions/k3s/fence';
import { mergeConfig } from '../../src/support/config';
import { MINUTE, SECOND } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import { etcdMembers, isEtcdHealthy } from './kubernetes/etcd';
import { sendBetweenPods } from './kubernetes/pods';
import { Writer } from './kubernetes/writer';
import type { Computer } from './lab/computer';
import type { Lab, LabMachine } from './lab/lab';
import { run } from './lab/programs';
import { storyInLab } from './lab/story';

const API_ADDRESS = '192.0.2.69';
const NAME_SERVER = '192.0.2.53';
const WORKER = 'plain-general-1';
const PASSWORD_HASH = 'getent shadow "$SUDO_USER" | cut -d : -f 2';
const patiently = { timeout: 2 * MINUTE, interval: SECOND };

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let firstComputer: Computer;
let writer: Writer;
let lostHost: string;
let lostMachines: LabMachine[];

let spec: Record<string, unknown> = {
  network: { cni: 'none' },
  kubeadm: LAB_IMAGES,
  api: { address: API_ADDRESS, haproxy: { count: 2 } },
  controlPlane: { count: 3 },
};

/** Each edit stays for the rest of the story. */
function editSpec(changes) {
  spec = mergeConfig(spec, changes);
  return lab.useExample('kubeadm-minimal', spec);
}

const namesOf = (machines) => machines.map(({ record }) => record.name);
const living = () => lab.machines().filter(({ host }) => host !== lostHost);
const livingIn = (role) => living().filter(({ record }) => record.role === role);
const controlPlanes = () => livingIn('control-plane');
const nodes = () => [...controlPlanes(), ...livingIn('worker')];
const changesLeft = async () => JSON.parse(await lab.slipway('plan', '--json')).changes;
const versionOf = (name) => `dpkg-query --show --showformat='\${Version}\\n' ${name}`;

/** What a shell line prints on each machine. */
const onEach = (machines, line) => Promise.all(machines.map((one) => lab.outputOf(one, line)));

/** The names of the machines that booted while `work` ran. */
async function rebootedBy(work) {
  const bootIds = () => onEach(living(), 'cat /proc/sys/kernel/random/boot_id');
  const before = await bootIds();
  await work();
  const after = await bootIds();
  return namesOf(living()).filter((_name, index) => before[index] !== after[index]);
}

async function applyInPlace(changes) {
  await editSpec(changes);
  expect(await rebootedBy(() => writer.during(() => lab.slipway('apply', '--yes')))).toEqual([]);
  expect(await changesLeft()).toEqual([]);
}

async function expectNameServer(search) {
  for (const text of await onEach(living(), 'cat /run/systemd/resolve/resolv.conf')) {
    expect(text.match(/^(nameserver|search) .*/gm)).toEqual([
      `nameserver ${NAME_SERVER}`,
      `search ${search}`,
    ]);
  }
}

async function awaitWrites() {
  const before = writer.acknowledged.length;
  await expect.poll(() => writer.acknowledged.length, patiently).toBeGreaterThan(before + 5);
}

async function fingerprintOf(computer) {
  const [, fingerprint] = (await run(['ssh-keygen', '-l', '-f', computer.sshKey])).split(' ');
  return fingerprint;
}

async function expectLoginsRefused(computer) {
  for (const { record } of living()) {
    const { stderr } = await computer.ssh(record, 'true');
    expect(stderr, record.name).toContain('Permission denied (publickey');
  }
}

async function expectNodesInService() {
  const ready = await awaitNodes(lab, 'Ready', (node) => node.ready);
  expect(ready.map(({ name }) => name)).toEqual(namesOf(nodes()));
  const cordoned = await lab.kubectl(['get', 'nodes', '-o=jsonpath={..spec.unschedulable}']);
  expect(cordoned).toBe('');
}

test('apply builds three control planes on three hosts, behind two balancers', async () => {
  await editSpec({ mirrors: lab.mirror.settings });
  await lab.slipway('apply', '--yes');
  expect(new Set(controlPlanes().map(({ host }) => host)).size).toBe(3);
  await installBridgeCni(lab);
  await expectNodesInService();
  firstComputer = lab.computer;
  writer = new Writer(firstComputer);
});

test('a second computer takes over through the guest agent', async () => {
  const second = lab.newComputer();
  const { requests } = lab.simulator;
  const earlier = requests.length;
  expect(await rebootedBy(() => writer.during(() => second.slipway('apply', '--yes')))).toEqual([]);
  lab.computer = second;

  const paths = requests.slice(earlier).map(({ path }) => path);
  for (const { host, vmid } of living()) {
    expect(paths).toContain(`/nodes/${host}/qemu/${vmid}/agent/exec`);
  }
  expect(await onEach(living(), 'hostname')).toEqual(namesOf(living()));
  expect(await nodesOf(lab)).toHaveLength(4);
  expect(await changesLeft()).toEqual([]);
});

test("it revokes the first computer's key, which sshd then refuses", async () => {
  const listed = async () => JSON.parse(await lab.slipway('access list', '--json')).keys;
  const machines = namesOf(living());
  const first = { fingerprint: await fingerprintOf(firstComputer), machines };
  const second = { fingerprint: await fingerprintOf(lab.computer), machines };
  const keys = (await listed()).map(({ fingerprint, machines }) => ({
    fingerprint,
    machines: machines.toSorted(),
  }));
  expect(keys).toHaveLength(2);
  expect(keys).toEqual(expect.arrayContaining([first, second]));

  await lab.slipway('access revoke', first.fingerprint, '--yes');
  await expectLoginsRefused(firstComputer);
  expect(await listed()).toMatchObject([{ fingerprint: second.fingerprint }]);
  expect(await changesLeft()).toEqual([]);
});

test('the last key cannot be revoked', async () => {
  const last = await fingerprintOf(lab.computer);
  expect((await lab.attemptSlipway('access revoke', last, '--yes')).exitCode).not.toBe(0);
  expect(await onEach(living(), 'hostname')).toEqual(namesOf(living()));
});

test('`slipway ssh` runs a command, and ends as it did', async () => {
  expect(await lab.slipway('ssh', WORKER, '--', 'hostname')).toBe(`${WORKER}\n`);
  const failed = await lab.attemptSlipway('ssh', WORKER, '--', 'ls', '/nothing');
  expect(failed).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('/nothing') });
});

test('a package that is added to a pool arrives in place', async () => {
  const kubelets = () => onEach(nodes(), 'pidof kubelet');
  const before = await kubelets();
  await applyInPlace({ controlPlane: { packages: ['lab-driver'] } });

  expect(await onEach(controlPlanes(), versionOf('lab-driver'))).toEqual(['1.0', '1.0', '1.0']);
  expect((await lab.ssh(lab.machine(WORKER), versionOf('lab-driver'))).stderr).toContain(
    'no packages',
  );
  expect(await kubelets()).toEqual(before);
});

test('so do a name server, a search domain and a password', async () => {
  await lab.saveBesideSpec('password', 'open sesame');
  await applyInPlace({
    network: { dns: [NAME_SERVER], domain: 'example.com' },
    ssh: { password: { file: './password' } },
  });

  await expectNameServer('example.com');
  expect(await lab.holdersOf(API_ADDRESS, livingIn('balancer'))).toHaveLength(1);
  const [stored, computed] = (
    await lab.outputOf(
      lab.machine(WORKER),
      `${PASSWORD_HASH} | perl -lne 'print; print crypt("open sesame", $_)'`,
    )
  ).split('\n');
  expect(computed).toBe(stored);
});

test('the domain and the password go again, and a new CA restarts no pod', async () => {
  const pids = (program) => onEach(controlPlanes(), `pidof ${program}`);
  const [runtimes, etcds] = [await pids('containerd'), await pids('etcd')];
  const { caCertificate } = lab.simulator;
  await applyInPlace({
    network: { domain: undefined },
    ssh: undefined,
    mirrors: { caCertificates: [caCertificate] },
  });

  await expectNameServer('.');
  expect(await lab.outputOf(lab.machine(WORKER), PASSWORD_HASH)).toBe('*');
  const trusted = await lab.outputOf(lab.machine(WORKER), 'cat /etc/ssl/certs/ca-certificates.crt');
  expect(trusted).toContain(caCertificate.split(/\r?\n/)[1]);
  for (const [index, pid] of (await pids('containerd')).entries()) {
    expect(pid).not.toBe(runtimes[index]);
  }
  expect(await pids('etcd')).toEqual(etcds);
});

test('`patch` installs newer packages, and reboots only the machines that need it', async () => {
  const [pinned, ...others] = nodes();
  // The others reboot for containerd, and this one only since lab-driver asks for it.
  await lab.outputOf(pinned, 'apt-mark hold containerd; echo edited >/etc/lab-driver.conf');
  lab.mirror.publishUpdates();
  const rebooted = await rebootedBy(() => writer.during(() => lab.slipway('patch', '--yes')));

  expect(rebooted).toEqual(namesOf(nodes()));
  expect(await onEach(controlPlanes(), versionOf('lab-driver'))).toEqual(['1.1', '1.1', '1.1']);
  expect(await lab.outputOf(pinned, 'cat /etc/lab-driver.conf')).toBe('edited');
  expect(await lab.outputOf(pinned, versionOf('containerd'))).not.toContain('+lab1');
  const updated = [
    ...(await onEach(others, versionOf('containerd'))),
    ...(await onEach(livingIn('balancer'), versionOf('haproxy'))),
  ];
  expect(updated).toEqual(Array(5).fill(expect.stringContaining('+lab1')));
  await expectNodesInService();
  expect(await changesLeft()).toEqual([]);
});

test("it left Kubernetes's packages, though the archive has newer ones", async () => {
  for (const machine of nodes()) {
    for (const name of ['kubeadm', 'kubectl', 'kubelet']) {
      const policy = await lab.outputOf(machine, `apt-cache policy ${name}`);
      expect(policy).toMatch(/Installed: 1\.34\.3-1\.1\s+Candidate: 1\.99\.0-1\.1/);
    }
  }
});

test('`restart --only` reboots one pool', async () => {
  const restart = () => lab.slipway('restart', '--yes', '--only', 'general');
  expect(await rebootedBy(() => writer.during(restart))).toEqual([WORKER]);
  await expectNodesInService();
  await expectNameServer('.');
});

test('a host dies with a control plane and a balancer, and the client writes on', async () => {
  // Proxmox's API is reached at pve1.
  const balancer = livingIn('balancer').find(({ host }) => host !== 'pve1');
  lostHost = balancer.host;
  lostMachines = lab.machines().filter(({ host }) => host === lostHost);
  const refusal = await lab.attemptSlipway('plan', '--lost-host', lostHost);
  expect(refusal.exitCode, 'while the host answers').not.toBe(0);

  await lab.simulator.setHostOnline(lostHost, false);
  await awaitWrites();
  expect(await lab.holdersOf(API_ADDRESS, livingIn('balancer'))).toHaveLength(1);
  expect(controlPlanes()).toHaveLength(2);
  expect(await etcdMembers(lab, controlPlanes()[0])).toHaveLength(3);
});

test('`--lost-host` rebuilds its machines elsewhere, and etcd has three members again', async () => {
  await writer.during(() =>
    lab.slipway('apply', '--lost-host', lostHost, '--yes', '--allow-delete'),
  );

  expect(controlPlanes()).toHaveLength(3);
  for (const machine of controlPlanes()) {
    expect(await etcdMembers(lab, machine)).toEqual(namesOf(controlPlanes()));
    expect(await isEtcdHealthy(lab, machine)).toBe(true);
  }
  expect(livingIn('balancer')).toHaveLength(2);
  expect(await lab.holdersOf(API_ADDRESS, livingIn('balancer'))).toHaveLength(1);
  await installBridgeCni(lab);
  await expectNodesInService();
  expect(await changesLeft()).toEqual([]);
});

test('the new machines take no address of the lost ones, nor the revoked key', async () => {
  const addresses = living().map(({ record }) => record.address);
  for (const { record } of lostMachines) expect(addresses).not.toContain(record.address);
  await expectLoginsRefused(firstComputer);
});

test('the host comes back, and its old control plane gets no Node and no etcd member', async () => {
  await lab.simulator.setHostOnline(lostHost, true);
  for (const machine of lostMachines) await lab.power(machine, 'start');
  const old = lostMachines.find(({ record }) => record.role === 'control-plane');
  const etcdLog = () => lab.ssh(old, 'cat /var/log/pods/*_etcd-*/etcd/*.log');
  await expect
    .poll(async () => (await etcdLog()).stdout, patiently)
    .toContain('permanently removed');

  // Its kubelet asks its own API server, which is down. This is what it would get from another.
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: old.record.name } };
  const register = lab.kubectl(['create', '--filename=-'], JSON.stringify(node));
  await expect(register).rejects.toThrow('slipway-lost-nodes');
  expect(await etcdMembers(lab, controlPlanes()[0])).toEqual(namesOf(controlPlanes()));
  await expectNodesInService();
});

test('apply deletes the old machines, and stops refusing them', async () => {
  await lab.slipway('apply', '--yes', '--allow-delete');
  expect(lab.machines().filter(({ host }) => host === lostHost)).toEqual([]);
  // The old balancer had claimed the address too.
  await awaitWrites();
  expect(await lab.kubectl(['get', 'validatingadmissionpolicies', '--output=name'])).toBe('');
  expect(await changesLeft()).toEqual([]);
});

test('pods reach each other, and no acknowledged write was lost', async () => {
  const [from, to] = namesOf(nodes()).slice(-2);
  expect(await sendBetweenPods(lab, from, to, 'patched')).toBe('patched');
  expect(await writer.stop()).toEqual([]);
  console.log(`${writer.acknowledged.length} writes acknowledged, ${writer.refused} refused`);
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
});

test("the routes that keep k3s's lost servers out outlast networkd and a reboot", async () => {
  const worker = lab.machine(WORKER);
  const blocked = () => lab.outputOf(worker, 'ip route show type blackhole');
  await blockServers(lab.shellOn(worker), ['192.0.2.98', '192.0.2.99']);
  await blockServers(lab.shellOn(worker), ['192.0.2.99']);
  expect(await blocked()).toBe('blackhole 192.0.2.99 proto kernel');

  // `netplan apply` needs udev, which a container guest lacks.
  await lab.outputOf(worker, 'networkctl reconfigure eth0; systemctl restart systemd-networkd');
  await lab.outputOf(worker, '/usr/lib/systemd/systemd-networkd-wait-online --interface=eth0');
  expect(await blocked()).toBe('blackhole 192.0.2.99 proto kernel');
  await lab.reboot(worker);
  expect(await blocked()).toBe('blackhole 192.0.2.99 proto kernel');

  await blockServers(lab.shellOn(worker), []);
  expect(await blocked()).toBe('');
});
