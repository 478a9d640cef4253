// The backup timer on three kubeadm control planes, with real etcd, age, curl and SeaweedFS.
import { expect, test } from 'vitest';
import { backupMethodOf } from '../../src/distributions/backups';
import { MINUTE, NotYet, waitFor } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { LAB_IMAGES } from './kubernetes/cluster';
import type { Lab } from './lab/lab';
import type { S3Server } from './lab/s3';
import { storyInLab } from './lab/story';
import { BACK_UP_NOW, newAgeKey, openBackup, type AgeKey } from './lab/timer';

const [CP1, CP2, CP3] = [1, 2, 3].map((number) => `plain-cp-${number}`);
const BACKUP = /^clusters\/lab\/plain-(\d{8}T\d{4})\d\dZ-([\da-f]{8})\.tar\.gz\.age$/;

let lab: Lab;
let s3: S3Server;
let ageKey: AgeKey;
storyInLab(powerOnContainer, (started) => (lab = started));

function useSchedule(schedule?: string) {
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: LAB_IMAGES,
    api: { address: '192.0.2.69' },
    controlPlane: { count: 3 },
    workers: { general: { count: 0 } },
    backup: { encryptTo: ageKey.recipient, s3: s3.settings, schedule, keep: 2 },
  });
}

async function backups() {
  return (await s3.list()).filter((key) => BACKUP.test(key));
}

function journalOf(name: string) {
  return lab.outputOf(lab.machine(name), 'journalctl --output=cat --unit=slipway-backup');
}

/** The key of the next backup that this machine uploads. */
async function nextUploadBy(name: string) {
  const uploads = async () => [...(await journalOf(name)).matchAll(/^Uploaded (\S+)/gm)];
  const { length } = await uploads();
  const wait = { what: `a backup by ${name}`, timeoutMs: 4 * MINUTE };
  return waitFor(wait, async () => (await uploads())[length]?.[1] ?? new NotYet());
}

function awaitInJournal(name: string, words: string) {
  return waitFor({ what: `${name} to log "${words}"`, timeoutMs: 3 * MINUTE }, async () => {
    const journal = await journalOf(name);
    return journal.includes(words) ? undefined : new NotYet(journal);
  });
}

test('apply installs the timer, and the first control plane alone uploads', async () => {
  s3 = await lab.startS3();
  ageKey = await newAgeKey();
  await useSchedule('* * * * *');
  await lab.slipway('apply', '--yes');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
  await lab.kubectl(['create', 'configmap', 'note', '--from-literal=text=written-before-backup']);

  await nextUploadBy(CP1);
  for (const name of [CP2, CP3]) await awaitInJournal(name, 'has the backup that was due');
  const minutes = (await backups()).map((key) => BACKUP.exec(key)[1]);
  expect(minutes).toEqual([...new Set(minutes)]);
});

test("Debian's age and Slipway's reader both open the archive", async () => {
  const key = await nextUploadBy(CP1);
  const { facts, keys } = await openBackup(lab, s3, key, ageKey);
  const { address, cluster } = lab.machine(CP1).record;
  expect(facts).toEqual({
    format: 1,
    cluster: 'plain',
    distribution: 'kubeadm',
    version: cluster.version,
    holds: 'etcd',
    machine: CP1,
    address,
    takenAt: expect.any(String),
    settings: {
      podCidr: cluster.podCidr,
      serviceCidr: cluster.serviceCidr,
      cni: 'none',
      features: cluster.features,
    },
  });
  expect(key).toContain(facts.takenAt.replace(/[-:]|\.000/g, ''));
  expect((await backupMethodOf('kubeadm').identityOf(keys)).slice(0, 8)).toBe(BACKUP.exec(key)[2]);

  const unpack = `cd $(mktemp -d); echo ${ageKey.identity} >../key
    echo ${(await s3.read(key)).toString('base64')} | base64 -d | age -d -i ../key | tar -xz
    ls; grep -aom 1 written-before-backup etcd.db | head -n 1`;
  const output = await lab.outputOf(lab.machine(CP2), unpack);
  expect(output.split('\n')).toEqual([
    'backup.json',
    'etcd.db',
    'keys.tar',
    'written-before-backup',
  ]);
});

test('the next control plane takes over from one that fails, and from one that is off', async () => {
  await lab.outputOf(lab.machine(CP1), 'mv /usr/bin/age /usr/bin/age.away');
  const second = await nextUploadBy(CP2);
  expect((await openBackup(lab, s3, second, ageKey)).facts.machine).toBe(CP2);
  expect(await journalOf(CP1)).toContain('Cannot write the archive.');

  await lab.power(lab.machine(CP2), 'stop');
  const third = await nextUploadBy(CP3);
  await awaitInJournal(CP3, 'Deleted ');
  expect(await backups()).toEqual([second, third]);
});

test('a member of etcd without a quorum uploads nothing', async () => {
  await lab.outputOf(lab.machine(CP3), 'systemctl stop slipway-backup.timer slipway-backup');
  await lab.power(lab.machine(CP1), 'stop');
  const before = await backups();
  const { exitCode, stderr } = await lab.ssh(lab.machine(CP3), BACK_UP_NOW);
  expect(stderr).toContain('has no quorum');
  expect(exitCode).toBe(1);
  expect(await backups()).toEqual(before);
});
