// Volumes in backups, with a real control plane and real image files. Proxmox is the simulator.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import type { AddonTarget } from '../../src/addons/addon';
import { persistentVolumes, storageClasses } from '../../src/addons/csi/storage';
import { restoredCopies } from '../../src/addons/csi/volumes';
import { KubernetesApi } from '../../src/kubernetes/api';
import type { KubernetesObject } from '../../src/kubernetes/objects';
import { awaitApi } from '../../src/kubernetes/waits';
import type { OwnedState } from '../../src/machines/owned';
import { directDialer } from '../../src/net/dialer';
import { rolesOf } from '../../src/simulator/access/roles';
import { quietActivity } from '../../src/support/activity';
import { claimOf, MEDIA, provisionedVolume } from '../support/csi';
import { rawProxmox } from '../support/rawProxmox';
import { folderOf } from './lab/cache';
import { attempt, run } from './lab/programs';
import { scratchFolder } from './lab/sandbox';

const DRIVER = 'csi.proxmox.sinextra.dev';
const CLASS = '/apis/storage.k8s.io/v1/storageclasses/proxmox-local-lvm';
const PATIENCE = { timeout: 90_000, interval: 250 };

/** etcd, the API server and the controllers, on the sandbox's loopback. */
async function startControlPlane(): Promise<KubernetesApi> {
  const folder = scratchFolder('control-plane');
  const [certificate, key, tokens, kubeconfig] = ['crt', 'key', 'csv', 'conf'].map((name) =>
    join(folder, name),
  );
  await run([
    ...['openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=api'],
    ...['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', certificate],
  ]);
  const [server, token] = ['https://127.0.0.1:16443', randomUUID()];
  writeFileSync(tokens, `${token},admin,1,system:masters\n`);
  const config = {
    clusters: [{ name: 'a', cluster: { server, 'certificate-authority': certificate } }],
    users: [{ name: 'a', user: { token } }],
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    'current-context': 'a',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const start = (program, ...args) => {
    const child = spawn(program, args, { cwd: folder, stdio: 'ignore' });
    onTestFinished(() => void child.kill('SIGKILL'));
  };
  const programs = join(folderOf('conda'), 'bin');
  start(join(folderOf('kine'), 'layer/opt/lab/etcd'), '--unsafe-no-fsync');
  start(
    join(programs, 'kube-apiserver'),
    ...['--etcd-servers=http://127.0.0.1:2379', '--bind-address=127.0.0.1', '--secure-port=16443'],
    ...[`--tls-cert-file=${certificate}`, `--tls-private-key-file=${key}`],
    ...[`--service-account-key-file=${key}`, `--service-account-signing-key-file=${key}`],
    ...[`--service-account-issuer=${server}`, `--token-auth-file=${tokens}`],
    ...['--advertise-address=192.0.2.1', '--disable-admission-plugins=ServiceAccount'],
  );
  const certificateAuthority = readFileSync(certificate, 'utf8');
  const api = new KubernetesApi({ server, token, certificateAuthority }, directDialer);
  onTestFinished(() => api.close());
  await awaitApi(api, '', quietActivity());
  start(
    join(programs, 'kube-controller-manager'),
    ...[`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'],
    '--controllers=persistentvolume-binder,attachdetach,pv-protection,pvc-protection',
  );
  return api;
}

test('volumes in use get the backup option, and stay bound and attached', async () => {
  const api = await startControlPlane();
  const get = async (path) => JSON.parse(JSON.stringify(await api.get(path)));
  const disks = [{ name: 'media', storage: 'local-lvm', host: 'pve1', volid: MEDIA, sizeGiB: 4 }];
  const wanted = { cluster: 'homelab', disks, storages: ['local-lvm'], nodes: [] };
  async function install(backup, activity = quietActivity()) {
    const addons = [
      storageClasses(['local-lvm'], backup),
      persistentVolumes({ ...wanted, backup }),
    ];
    for (const addon of addons) await addon.install({ api } as AddonTarget, activity);
  }
  await install(undefined);
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  await api.patch(CLASS, { metadata: { annotations } });

  const claimPath = (name) => `/api/v1/namespaces/default/persistentvolumeclaims/${name}`;
  const films = claimOf('films', 'proxmox-local-lvm');
  await api.apply({ ...films, spec: { ...films.spec, volumeName: 'media' } });
  await api.apply(claimOf('data', 'proxmox-local-lvm'));
  const { name, namespace, uid } = (await get(claimPath('data'))).metadata;
  const provisioned = provisionedVolume({ name, namespace, uid }, await get(CLASS));
  const finalizers = ['external-attacher/csi-proxmox-sinextra-dev'];
  const metadata = { ...provisioned.metadata, finalizers };
  await api.post('/api/v1/persistentvolumes', { ...provisioned, metadata });
  const phases = () =>
    Promise.all(['films', 'data'].map(async (name) => (await get(claimPath(name))).status.phase));
  await expect.poll(phases, PATIENCE).toEqual(['Bound', 'Bound']);

  const attachedByController = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  await api.post('/api/v1/nodes', {
    metadata: { name: 'node', annotations: attachedByController },
  });
  await api.post('/apis/storage.k8s.io/v1/csidrivers', { metadata: { name: DRIVER }, spec: {} });
  const volumes = ['films', 'data'].map((name) => {
    return { name, persistentVolumeClaim: { claimName: name } };
  });
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}` }));
  await api.post('/api/v1/namespaces/default/pods', {
    metadata: { name: 'app' },
    spec: { nodeName: 'node', volumes, containers: [{ name: 'app', image: 'app', volumeMounts }] },
  });
  const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
  const attachments = async () => (await get(ATTACHMENTS)).items.map((one) => one.metadata);
  await expect.poll(attachments, PATIENCE).toHaveLength(2);
  for (const { name } of await attachments())
    await api.patch(`${ATTACHMENTS}/${name}/status`, { status: { attached: true } });
  const attached = await attachments();
  const before = await get('/api/v1/persistentvolumes/pvc-data');

  // The run dies between deleting the claim's volume and creating it again.
  const post = api.post.bind(api);
  api.post = (path, object: KubernetesObject) =>
    object.metadata.name === 'pvc-data' ? Promise.reject(new Error('killed')) : post(path, object);
  await expect(install(true)).rejects.toThrow('killed');
  api.post = post;
  await expect.poll(phases, PATIENCE).toEqual(['Bound', 'Lost']);
  await install(true);

  await expect.poll(phases, PATIENCE).toEqual(['Bound', 'Bound']);
  expect(await attachments()).toEqual(attached);
  const after = await get('/api/v1/persistentvolumes/pvc-data');
  before.spec.csi.volumeAttributes.backup = 'true';
  expect(after.spec).toEqual(before.spec);
  expect(after.metadata.finalizers).toEqual(before.metadata.finalizers);
  const media = await get('/api/v1/persistentvolumes/media');
  expect(media.spec.csi.volumeAttributes.backup).toBe('true');
  expect(await get(CLASS)).toMatchObject({
    metadata: { annotations },
    parameters: { backup: 'true' },
  });
});

/** Proxmox's commands are thin clients of its API. These call the simulator's. */
async function hostCommands(api, fileOf): Promise<string> {
  const VMS = '/nodes/pve1/qemu';
  const finish = async (method, path, params?) =>
    expect(await api.task(method, path, params)).toBe('OK');
  const flagsIn = (words) =>
    Object.fromEntries(
      words.flatMap((word, index) => (index % 2 ? [] : [[word.slice(2), words[index + 1]]])),
    );
  const commands = {
    'pvesm extractconfig': (volume) => api.get('/nodes/pve1/vzdump/extractconfig', { volume }),
    'pvesm path': fileOf,
    'pvesh get': (path) => api.get(path),
    qmrestore: (archive, vmid) => finish('POST', VMS, { archive, vmid }),
    'qm set': (vmid, ...flags) => finish('POST', `${VMS}/${vmid}/config`, flagsIn(flags)),
    'qm config': async (vmid) => configText(await api.get(`${VMS}/${vmid}/config`)),
    'qm destroy': (vmid) => finish('DELETE', `${VMS}/${vmid}`),
  };
  const server = createServer(async (request, response) => {
    const line = await text(request);
    const name = Object.keys(commands).find((one) => line.startsWith(`${one} `));
    try {
      response.end(String((await commands[name](...line.slice(name.length + 1).split(' '))) ?? ''));
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return ['pvesm', 'pvesh', 'qmrestore', 'qm']
    .map((name) => `${name}() { curl -s --noproxy '*' --fail-with-body -d "${name} $*" ${url}; }\n`)
    .join('');
}

function configText(config): string {
  return Object.entries(config)
    .map(([key, value]) => `${key}: ${value}\n`)
    .join('');
}

test("the manual gets one volume's data back, and no other disk changes", async () => {
  const { simulator, granted } = await rawProxmox();
  const api = granted({ privileges: rolesOf(9).Administrator });
  const folder = scratchFolder('volumes');
  const storage = simulator.state.storage('local-lvm');
  const fileOf = (volid) => {
    const file = join(folder, volid.split(':')[1]);
    const { bytes, sizeBytes } = storage.find('pve1', volid);
    writeFileSync(file, bytes ?? Buffer.alloc(sizeBytes));
    return file;
  };
  async function writeDisk(volid, content) {
    const [files, image] = [scratchFolder('files'), join(scratchFolder('image'), 'raw')];
    writeFileSync(join(files, 'note'), content);
    await run(['mkfs.ext4', '-q', '-d', files, image, '8M']);
    const disk = { content: 'images', format: 'raw', sizeBytes: 2 ** 23, usedBytes: 0, vmid: 9999 };
    storage.put('pve1', volid.split(':')[1], { ...disk, bytes: readFileSync(image) });
  }
  const [other, excluded] = ['other', 'cache'].map((name) => `local-lvm:vm-9999-pvc-${name}`);
  for (const volid of [other, MEDIA, excluded]) await writeDisk(volid, `old ${volid}`);
  const attachedAs = (volid, backup, lun) =>
    `${volid},backup=${backup},wwn=0x5056432d4944303${lun}`;
  const node = '/nodes/pve1/qemu/500';
  const drives = {
    scsi1: attachedAs(other, 1, 1),
    scsi2: attachedAs(MEDIA, 1, 2),
    scsi3: attachedAs(excluded, 0, 3),
  };
  await api.task('POST', '/nodes/pve1/qemu', { vmid: 500, scsi0: 'local-lvm:1', ...drives });
  expect(await api.task('POST', '/nodes/pve1/vzdump', { vmid: 500, storage: 'local' })).toBe('OK');
  const backup = simulator.state.volumes.find(({ dump }) => dump).volid;
  await writeDisk(MEDIA, 'damaged');

  const manual = readFileSync('docs/volumes.md', 'utf8');
  const block = (title) => manual.split(`\`\`\`sh\n# ${title}\n`)[1].split('```')[0];
  const commands = await hostCommands(api, fileOf);
  const configs = join(folder, 'nodes/pve1/qemu-server');
  mkdirSync(configs, { recursive: true });
  async function followManual(volume) {
    writeFileSync(join(configs, '500.conf'), configText(await api.get(`${node}/config`)));
    const names = block('Name the backup and the volume')
      .replace(/^backup=.*/m, `backup=${backup}`)
      .replace(MEDIA, volume);
    const copy = block('Copy the volume back').replace('/etc/pve', folder);
    return attempt(['bash', '-c', commands + names + copy]);
  }
  const refusal = (words) => ({ exitCode: 1, stdout: expect.stringContaining(words) });
  expect(await followManual(MEDIA)).toMatchObject(refusal('still has the volume'));
  await api.task('POST', `${node}/config`, { delete: 'scsi2,scsi3' });
  expect(await followManual(excluded)).toMatchObject(refusal('does not hold the volume'));

  const state = () => [[...simulator.state.guests.keys()], simulator.state.volumes];
  const before = state();
  expect(await followManual(MEDIA)).toMatchObject({ exitCode: 0, stderr: '' });
  const restored = join(folder, MEDIA.split(':')[1]);
  await run(['e2fsck', '-fn', restored]);
  expect(await run(['debugfs', '-R', 'cat note', restored])).toBe(`old ${MEDIA}`);
  expect(state()).toEqual(before);

  // Restoring over the node leaves copies in the volumes' places, which Slipway must notice.
  const copies = async () => {
    const machine = { ref: { vmid: 500 }, config: await api.get(`${node}/config`) } as OwnedState;
    return restoredCopies(machine).map(({ slot }) => slot);
  };
  expect(await copies()).toEqual([]);
  await api.task('POST', '/nodes/pve1/qemu', { vmid: 500, archive: backup, force: 1 });
  expect((await copies()).sort()).toEqual(['scsi1', 'scsi2']);
  expect(simulator.violations).toEqual([]);
});
