import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { allRoutes } from '../../../src/simulator/routes/allRoutes';
import { rawProxmox } from '../../support/rawProxmox';
import { hasRecordings, readRecording } from '../../support/recordings';

const folder = process.env.SLIPWAY_PVE_SCHEMAS;
const readJson = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
const flatten = (nodes) => nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);

function publishedMethods(pve) {
  const nodes = flatten(readJson(`pve-api-${pve}.json`));
  return (route) => nodes.find((node) => node.path === route.path)?.info?.[route.method];
}

describe.skipIf(!folder).each([8, 9])('against the published schema of PVE %i', (pve) => {
  test('every simulated route is published, and needs the privileges that are published', () => {
    const publishedOf = publishedMethods(pve);
    for (const route of allRoutes(pve)) {
      const name = `${route.method} ${route.path}`;
      expect(publishedOf(route), name).toBeDefined();
      const [kind, path, privileges] = publishedOf(route).permissions?.check ?? [];
      // `user: all` lets everyone in, whatever check is published beside it.
      if (publishedOf(route).permissions?.user === 'all') continue;
      // Reading a pool makes its check itself, since two routes share it.
      if (kind !== 'perm' || name === 'GET /pools/{poolid}') continue;
      expect(route.needs?.toSorted(), name).toEqual([path, ...privileges].sort());
    }
  });

  test('replies have every field that is published as required', async () => {
    const { api, simulator } = await rawProxmox({ pve });
    const { backupJobs, replicationJobs, haResources, haRules, haGroups } = simulator.state;
    backupJobs.set('100-0', { vmid: '100' });
    replicationJobs.set('100-0', { target: 'pve2' });
    haResources.set('vm:100', {});
    haRules.set('one', { type: 'node-affinity', resources: 'vm:100', nodes: 'pve1' });
    haGroups.set('one', { nodes: 'pve1' });
    const publishedOf = publishedMethods(pve);
    const reads = allRoutes(pve).filter(
      ({ method, path }) =>
        method === 'GET' &&
        !/agent|websocket|query-url|extractconfig|\{(upid|volume|poolid|userid)/.test(path),
    );
    // PVE 9 refuses to read HA groups.
    for (const route of reads.filter(({ path }) => pve === 8 || !path.includes('ha/groups'))) {
      const values = {
        node: 'pve1',
        storage: 'local-lvm',
        id: route.path.includes('mapping') ? 'igpu' : '100-0',
        sid: 'vm:100',
        rule: 'one',
        group: 'one',
        roleid: 'PVEAuditor',
        vmid: route.path.includes('lxc') ? 103 : 100,
      };
      const data = await api.get(route.path.replace(/\{(\w+)\}/g, (_, name) => values[name]));
      const { properties, items } = publishedOf(route).returns;
      const required = Object.entries(items?.properties ?? properties ?? {}).filter(
        ([, field]) => !field.optional,
      );
      for (const row of [data].flat()) {
        expect(Object.keys(row), route.path).toEqual(
          expect.arrayContaining(required.map(([key]) => key)),
        );
      }
    }
  });

  test('refuses and records every parameter outside it', async () => {
    const { simulator, api } = await rawProxmox({ pve });
    const wrong = {
      colour: 'red',
      onboot: 'true',
      cores: '0',
      sockets: 'two',
      bios: 'uefi',
      name: 'under_score',
      tags: 'a:b',
      memory: '4G',
      description: 'x'.repeat(8193),
      sshkeys: 'ssh-ed25519+AAAA',
      boot: 'order=scsi0,net0',
      cpu: 'host,colour=red',
      ipconfig0: 'ip=192.0.2.50',
      net0: 'virtio,vlan=3',
      net1: 'virtio=01:00:00:00:00:01',
      scsi0: 'local-lvm:8,discard=1',
      scsi31: 'local-lvm:8',
      serial0: 'yes',
    };
    const reply = await api.call('POST', '/nodes/pve1/qemu', wrong);
    expect(reply).toMatchObject({ status: 400, reason: 'Parameter verification failed.' });
    expect(Object.keys(reply.errors).sort()).toEqual([...Object.keys(wrong), 'vmid'].sort());
    expect(simulator.violations).toHaveLength(Object.keys(reply.errors).length);
  });

  test('tells a route that does not exist from one that is not simulated', async () => {
    const { simulator, api } = await rawProxmox({ pve });
    expect((await api.call('GET', '/cluster/log')).reason).toContain('by the simulator');
    expect((await api.call('GET', '/cluster/ha/rules')).status).toBe(pve === 8 ? 501 : 200);
    expect(simulator.violations).toEqual(pve === 8 ? ['GET /cluster/ha/rules: no such route'] : []);
  });
});

describe.runIf(hasRecordings())('against recordings of real hosts', () => {
  /** The fields that all rows have, with their types. */
  function commonShape(rows) {
    const fieldsOf = (row, prefix = '') =>
      Object.entries(row).flatMap(([key, value]) =>
        typeof value === 'object'
          ? fieldsOf(value, `${prefix}${key}.`)
          : `${prefix}${key}: ${typeof value}`,
      );
    const shapes = rows.map((row) => fieldsOf(row));
    return shapes[0].filter((field) => shapes.every((shape) => shape.includes(field)));
  }

  test.for([
    ['pve8.4-version.json', '/version'],
    ['nodes.json', '/nodes'],
    ['node-status.json', '/nodes/pve1/status'],
    ['node-lxc-list.json', '/nodes/pve1/lxc'],
    ['cluster-status.json', '/cluster/status'],
    ['pve9-cluster-resources.json', '/cluster/resources'],
  ])('has the fields of %s', async ([file, path]) => {
    const { api } = await rawProxmox();
    const simulated = [await api.get(path)].flat();
    // The recorded cluster has SDN zones and HA, which the demo has not.
    const recorded = [readRecording(file).data].flat().filter((row) => row.type !== 'sdn');
    for (const type of new Set(recorded.map((row) => row.type))) {
      const shapeIn = (rows) => commonShape(rows.filter((row) => row.type === type));
      const expected = shapeIn(recorded).filter((field) => !field.startsWith('hastate'));
      expect(shapeIn(simulated)).toEqual(expect.arrayContaining(expected));
    }
  });

  test('words its errors, and shapes tasks and storages, like the recorded exchanges', async () => {
    const { simulator, api } = await rawProxmox({ stock: true });
    const exchanges = readRecording('pve6.2-exchanges.json');
    const upid = await api.data('POST', '/nodes/pve1/qemu', { vmid: 100 });
    await simulator.state.tasks.find(upid).finished;

    const failures = exchanges.filter(
      ({ status, method, path }) => status >= 400 && `${method} ${path}` !== 'POST /nodes/pve/lxc',
    );
    expect(failures.length).toBeGreaterThan(3);
    for (const { method, path, status, reason, body } of failures) {
      const reply = await api.call(
        method,
        path.replace('/pve/', '/pve1/'),
        method === 'POST' ? { vmid: 100 } : {},
      );
      expect([reply.status, reply.reason.replace('pve1', 'pve'), reply.errors]).toEqual([
        status,
        reason,
        body.errors,
      ]);
    }

    const recordedRows = (pattern) =>
      exchanges.filter(({ path }) => pattern.test(path)).flatMap(({ body }) => body.data);
    for (const [pattern, path] of [
      [/tasks.*status$/, `/nodes/pve1/tasks/${upid}/status`],
      [/tasks.*log$/, `/nodes/pve1/tasks/${upid}/log`],
      [/tasks\?limit/, '/nodes/pve1/tasks'],
      [/storage$/, '/nodes/pve1/storage'],
    ]) {
      expect(commonShape([await api.get(path)].flat())).toEqual(
        expect.arrayContaining(commonShape(recordedRows(pattern))),
      );
    }
  });
});
