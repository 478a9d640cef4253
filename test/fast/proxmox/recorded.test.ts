import { describe, expect, it } from 'vitest';
import { getVersion, isVmidFree, listResources, nextVmid } from '../../../src/proxmox/cluster';
import { isMissing, isVmidTaken } from '../../../src/proxmox/errors';
import { createVm, getConfig, getStatus } from '../../../src/proxmox/guests';
import { listHostStorages, listVolumes } from '../../../src/proxmox/storage';
import { waitForTask } from '../../../src/proxmox/tasks';
import { hasRecordings, readRecording } from '../../support/recordings';
import { failureOf } from '../net/servers';
import { cannedProxmox } from './cannedProxmox';

const replaying = async (reply) => (await cannedProxmox(() => reply)).client;

function exchange(pattern, status = 200) {
  const matches = (one) => pattern.test(`${one.method} ${one.path}`) && one.status === status;
  return readRecording('pve6.2-exchanges.json').findLast(matches);
}

describe.runIf(hasRecordings())('replies recorded from real hosts', () => {
  const vm = { host: 'pve', type: 'qemu', vmid: 100 };
  const container = { ...vm, type: 'lxc' };

  it('versions', async () => {
    const version = await getVersion(await replaying(readRecording('pve8.4-version.json')));
    expect(version).toEqual({ major: 8, minor: 4, text: '8.4.1' });
    const old = await getVersion(await replaying(exchange(/version/)));
    expect(old).toMatchObject({ major: 6, minor: 2 });
  });

  it('resources', async () => {
    const recorded = readRecording('pve9-cluster-resources.json');
    const { hosts, guests, storages } = await listResources(await replaying(recorded));
    const rows = (...types) => recorded.data.filter(({ type }) => types.includes(type));
    expect(guests).toHaveLength(rows('qemu', 'lxc').length);
    expect(guests[1]).toMatchObject({ vmid: 101, host: 'node2', tags: ['cluster', 'node'] });
    expect(guests.filter(({ template }) => template).map(({ vmid }) => vmid)).toContain(104);
    expect(hosts.filter((host) => host.online && host.cpus > 0)).toHaveLength(rows('node').length);
    expect(storages).toHaveLength(rows('storage').length);
    expect(storages.some((one) => one.available && one.content.includes('iso'))).toBe(true);
  });

  it('guests, with numbers as text and flags as empty text', async () => {
    expect(await nextVmid(await replaying(exchange(/nextid$/)))).toBe(100);
    const status = await getStatus(await replaying(exchange(/lxc.100.status.cur/)), container);
    expect(status).toMatchObject({ status: 'running', lock: undefined });
    const config = await getConfig(await replaying(exchange(/GET.*qemu.100.config/)), vm);
    expect(config).toMatchObject({ kvm: '0', digest: expect.stringMatching(/^[\da-f]{40}$/) });
  });

  it('storages and volumes', async () => {
    const storages = await listHostStorages(await replaying(exchange(/storage$/)), 'pve');
    expect(storages[1]).toMatchObject({ name: 'local-lvm', available: true, shared: false });
    const volumes = await listVolumes(await replaying(exchange(/vmid=101/)), 'pve', 'local-lvm');
    expect(volumes).toMatchObject([{ format: 'raw', sizeBytes: 2 ** 30, vmid: 101 }]);
  });

  it('errors that are only in the status line', async () => {
    const missing = await replaying(exchange(/qemu.101.status/, 500));
    expect(isMissing(await failureOf(getStatus(missing, vm)))).toBe(true);
    const taken = await replaying(exchange(/POST.*qemu$/, 500));
    expect(isVmidTaken(await failureOf(createVm(taken, 'pve', 100, {})))).toBe(true);
    const invalid = await replaying(exchange(/vmid=99/, 400));
    await expect(isVmidFree(invalid, 99)).rejects.toThrow(/not look like a valid VM ID/);
  });

  it('a failed task', async () => {
    const [status, log] = [exchange(/vncproxy.*status$/), exchange(/vzclone.*log$/)];
    const { client } = await cannedProxmox((call) => (call.path.endsWith('log') ? log : status));
    const error = await failureOf(waitForTask(client, status.body.data.upid));
    expect(error.message).toMatch(/task vncproxy 100 on pve failed: command .* exit code/);
    expect(error.evidence).toContain(log.body.data.at(-1).t);
  });
});
