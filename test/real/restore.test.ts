// Real kubeadm on three control planes comes back from a bucket, a rollback and a lost quorum. Not part of CI.
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { expect, test } from 'vitest';
import { MINUTE, NotYet, waitFor } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES } from './kubernetes/cluster';
import { etcdMembers, isEtcdHealthy } from './kubernetes/etcd';
import { sendBetweenPods } from './kubernetes/pods';
import type { Computer } from './lab/computer';
import type { Lab } from './lab/lab';
import type { S3Server } from './lab/s3';
import { scratchFolder } from './lab/sandbox';
import { storyInLab } from './lab/story';

const CONTROL_PLANES = ['plain-cp-1', 'plain-cp-2', 'plain-cp-3'];
const WORKER = 'plain-general-1';

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let s3: S3Server;
let identityFile: string;
let recipient: string;
/** Has only the kubeconfig of the cluster as it was first built. */
let colleague: Computer;

function useSpec(settings = {}) {
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: LAB_IMAGES,
    api: { address: '192.0.2.69' },
    controlPlane: { count: 3 },
    backup: { encryptTo: recipient, s3: s3.settings, ...settings },
  });
}

const write = (name) =>
  lab.kubectl(['create', 'secret', 'generic', name, `--from-literal=text=${name}`]);

async function restore(backup) {
  const started = Date.now();
  const output = await lab.slipway('restore', backup, '--identity', identityFile, '--yes');
  console.log(`${output}\nThe restore took ${Math.round((Date.now() - started) / 1000)} s.`);
}

async function expectRestored(secrets, text) {
  const values = ['get', 'secrets', '--output=jsonpath={.items[*].data.text}'];
  const found = (await colleague.kubectl(values)).split(' ').map((value) => atob(value));
  expect(found).toEqual(secrets);

  await installBridgeCni(lab);
  const nodes = await awaitNodes(lab, 'Ready', (node) => node.ready);
  expect(nodes.map(({ name }) => name)).toEqual([...CONTROL_PLANES, WORKER]);
  for (const machine of lab.machinesIn('control-plane')) {
    expect(await etcdMembers(lab, machine)).toEqual(CONTROL_PLANES);
    expect(await isEtcdHealthy(lab, machine)).toBe(true);
  }
  expect(await sendBetweenPods(lab, WORKER, CONTROL_PLANES[1], text)).toBe(text);
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
}

test('the timer uploads a backup of what was written', async () => {
  s3 = await lab.startS3();
  const identity = await generateX25519Identity();
  recipient = await identityToRecipient(identity);
  identityFile = join(scratchFolder('identity'), 'key.txt');
  writeFileSync(identityFile, `${identity}\n`);
  await useSpec({ schedule: '* * * * *' });
  await lab.slipway('apply', '--yes');
  colleague = lab.newComputer();
  copyFileSync(lab.computer.kubeconfig, colleague.kubeconfig);

  await write('first');
  const written = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  await waitFor({ what: 'the timer to upload', timeoutMs: 4 * MINUTE }, async () => {
    const times = (await s3.list()).flatMap((key) => /\d{8}T\d{6}Z/.exec(key) ?? []);
    return times.some((time) => time > written) ? undefined : new NotYet();
  });
});

test('another computer rebuilds the destroyed cluster from the bucket', async () => {
  await lab.slipway('destroy', '--yes');
  expect(lab.machines()).toEqual([]);
  rmSync(dirname(lab.computer.sshKey), { recursive: true });
  lab.computer = lab.newComputer();

  await restore('latest');
  await expectRestored(['first'], 'rebuilt');
});

let backup: string;

test('a running cluster goes back to a backup, and what it had is saved first', async () => {
  await write('second');
  backup = JSON.parse(await lab.slipway('backup', '--json')).file;
  await lab.kubectl(['delete', 'secret', 'first']);
  await write('unwanted');
  const ownFile = '/etc/kubernetes/manifests/README';
  await lab.outputOf(lab.machine(CONTROL_PLANES[0]), `echo mine >${ownFile}`);

  await restore(backup);
  await expectRestored(['first', 'second'], 'rolled-back');
  expect(await lab.outputOf(lab.machine(CONTROL_PLANES[0]), `cat ${ownFile}`)).toBe('mine');
  expect(await lab.slipway('backup', '--list')).toContain('before-restore');
});

test('it recovers from the loss of two control planes', async () => {
  await write('lost');
  for (const name of CONTROL_PLANES.slice(0, 2)) await lab.deleteInProxmox(lab.machine(name));
  await expect(lab.kubectl(['get', 'secrets', '--request-timeout=20s'])).rejects.toThrow();

  await restore(backup);
  await expectRestored(['first', 'second'], 'recovered');
});
