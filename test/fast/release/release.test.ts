import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { readOwnership } from '../../../src/distributions/ownership';
import { backUpCluster } from '../../../src/engine/backup/backup';
import { Connections } from '../../../src/extension/connections/connections';
import { ConnectionStore } from '../../../src/extension/connections/store';
import { ensureSshKey } from '../../../src/machines/access/home';
import { writeRecord } from '../../../src/machines/record';
import { publicKeyOf } from '../../../src/net/sshKeys';
import { removeClusterKubeconfig } from '../../../src/operations/kubeconfig/cluster';
import { exportSecrets } from '../../../src/operations/secrets';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { messagesOf, scratchFolder } from '../../support/world';
import { CLUSTERS, fixture, FOLDER, restore, worldFor } from './fixtures';

function recordIn({ description }) {
  return JSON.parse(/slipway:record (.*) -->/.exec(description)[1]);
}

function layoutOf(file) {
  const cwd = scratchFolder();
  extract({ file, cwd, sync: true });
  const manifest = JSON.parse(readFileSync(join(cwd, 'backup.json'), 'utf8'));
  // Later releases added these optional fields to the same format.
  const added = { settings: undefined, kubernetesVersion: undefined };
  return {
    names: readdirSync(cwd).sort(),
    manifest: { ...manifest, ...added, takenAt: undefined },
  };
}

it('has a fixture of every example of the release', () => {
  expect(CLUSTERS.filter((name) => !name.endsWith('-settings'))).toHaveLength(7);
});

describe.each(CLUSTERS)('%s, as the release left it', (name) => {
  const released = fixture(name);

  it('has records that open whole', () => {
    expect(released.guests).not.toEqual([]);
    for (const { vmid, config } of released.guests) {
      const record = recordIn(config);
      expect(readOwnership(vmid, config.description)).toEqual({ kind: 'ours', record });
    }
  });

  it('plans no change, keeps its key and secrets, and can be destroyed', async () => {
    const { world, spec } = await worldFor(released);
    restore(world, released);
    const plan = await world.plan(spec);
    expect(plan).toMatchObject({ changes: [], steps: [] });
    expect(messagesOf(plan)).toEqual([]);
    expect(plan.machines).toHaveLength(released.guests.length);

    const key = released.files['home/id_ed25519'];
    expect(await ensureSshKey(world.env.SLIPWAY_HOME)).toBe(publicKeyOf(key));
    const kept = Object.keys(released.files).find((path) => /secrets\.(yaml|json)$/.test(path));
    if (kept) {
      const file = join(world.folder, 'exported');
      await world.withSession((session) =>
        exportSecrets(session, identityOf(spec), file, quietActivity()),
      );
      expect(readFileSync(file, 'utf8')).toBe(released.files[kept]);
    }

    // It needs no consent to lose data: all of its disks are known as Slipway's.
    await world.destroy(spec);
    expect(released.guests.filter(({ vmid }) => world.proxmox.state.guests.has(vmid))).toEqual([]);
    await world.withSession((session) => removeClusterKubeconfig(session, spec.name));
    expect(parse(readFileSync(world.env.KUBECONFIG, 'utf8')).contexts ?? []).toEqual([]);
  });

  it(
    'plans no change while it runs, and its backup keeps its layout',
    { tags: ['e2e'] },
    async () => {
      const { world, spec } = await worldFor(released);
      await world.apply(spec);
      for (const { config } of released.guests) {
        const stored = recordIn(config);
        const { vmid } = world.guest(stored.name);
        // Keys, secrets and leases differ each time, and belong to the systems that run here.
        const { ssh, secretsId, address } = world.record(stored.name);
        const description = writeRecord({ ...stored, vmid, ssh, secretsId, address });
        world.proxmox.changeGuest(vmid, { description });
      }
      expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });
      expect((await world.status(spec)).state).toBe('ready');

      const archive = join(FOLDER, `${name}.tar.gz`);
      if (!existsSync(archive)) return;
      const { file } = await world.withSession((session) =>
        backUpCluster(session, identityOf(spec), quietActivity()),
      );
      expect(layoutOf(file)).toEqual(layoutOf(archive));
    },
  );
});

it('opens the saved connections, with their secrets', async () => {
  const { state, secrets } = fixture('connections');
  const store = new ConnectionStore({ get: (key) => state[key] }, { get: (key) => secrets[key] });
  const connections = new Connections(store, {});
  expect(connections.list()).toMatchObject(state.connections.connections);
  const [rack, attic] = store.list();
  expect(await store.secretOf(rack)).toBe('me@pve!editor=0b1c2d');
  expect(await store.secretOf(attic)).toBe('pw');
  expect(await store.accessOf(rack)).toEqual({
    jumpHost: 'gate',
    guestProxy: 'http://me:pw@192.0.2.1:3128',
  });
});
