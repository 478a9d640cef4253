import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { mergeClusterKubeconfig } from '../../../src/operations/kubeconfig/cluster';
import { tailCloudInit } from '../../../src/operations/logs/tail';
import { replace } from '../../../src/operations/replace';
import { exportSecrets, importSecrets } from '../../../src/operations/secrets';
import { reboot } from '../../../src/simulator/guests/scripted/power';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

// Each call of talosctl starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

const smallTalos = (changes = {}) =>
  smallCluster({ distribution: 'talos', version: 'v1.12.6', ...changes });
const keptSecrets = (world) => readdirSync(join(world.env.SLIPWAY_HOME, 'talos'));

it.each([8, 9])(
  'builds the Talos example on Proxmox VE %i, and its volume outlives it',
  { tags: ['e2e'] },
  async (pve) => {
    const world = await startWorld({ pve });
    const spec = example('talos-csi');
    const guestsBefore = world.snapshot().guests;
    await world.apply(spec);
    expect(await world.status(spec)).toMatchObject({ state: 'ready', machines: { length: 3 } });
    expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
    expect(world.bootIsos()).toEqual([]);
    expect(world.guest('talos-cp-1').config).toMatchObject({
      machine: 'q35',
      hostpci0: 'mapping=igpu,pcie=1',
      scsihw: 'virtio-scsi-pci',
    });

    await world.destroy(spec);
    expect(world.snapshot().guests).toEqual(guestsBefore);
    expect((await world.status(spec)).volumes).toEqual([
      {
        name: 'media',
        storage: 'local-lvm',
        host: 'pve1',
        volid: 'local-lvm:vm-9999-talos_pv-media_disk',
        sizeGiB: 4,
      },
    ]);
  },
);

it('builds with DHCP behind a load balancer', { tags: ['slow'] }, async () => {
  const api = { address: '192.0.2.49', haproxy: { count: 1 } };
  await expectWholeLife(await startWorld(), smallTalos({ api, network: { dhcp: true } }), 3);
});

it(
  "merges its context into the talosconfig beside others', and removes only that",
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const spec = smallTalos();
    const theirs = '# mine\ncontext: home\ncontexts:\n  home:\n    ca: QQ==\n';
    writeFileSync(world.env.TALOSCONFIG, theirs);
    await world.apply(spec);
    await world.withSession((session) =>
      mergeClusterKubeconfig(session, identityOf(spec), {}, quietActivity()),
    );
    expect(parse(readFileSync(world.env.TALOSCONFIG, 'utf8'))).toMatchObject({
      context: 'home',
      contexts: { homelab: { endpoints: ['192.0.2.50'] } },
    });
    await world.destroy(spec);
    expect(readFileSync(world.env.TALOSCONFIG, 'utf8')).toBe(theirs);
  },
);

it(
  'leaves no ISO with secrets after a failure, and resumes with the same secrets',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    world.proxmox.addFault({
      path: /\/status\/start$/,
      times: 2,
      effect: { kind: 'fail-task', message: 'no memory' },
    });
    await expect(world.apply(smallTalos())).rejects.toThrow('no memory');
    expect(world.bootIsos()).toEqual([]);
    await world.apply(smallTalos());
    expect((await world.status(smallTalos())).state).toBe('ready');
    expect(keptSecrets(world)).toHaveLength(1);
  },
);

it('resumes after the bootstrap worked but was not recorded', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  const onEvent = ({ type, step }) => {
    if (type !== 'started' || step.id !== 'join:homelab-cp-1') return;
    const path = new RegExp(`/${world.guest('homelab-cp-1').vmid}/config$`);
    world.proxmox.addFault({
      method: 'POST',
      path,
      effect: { kind: 'fail-task', message: 'Input/output error' },
    });
  };
  await expect(world.apply(smallTalos(), { onEvent })).rejects.toThrow('Input/output error');
  await world.apply(smallTalos());
  expect((await world.status(smallTalos())).state).toBe('ready');
});

it(
  'creates no new secrets for a cluster that exists, and takes back exported ones',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    await world.apply(smallTalos());
    const file = join(world.folder, 'backup.yaml');
    const transfer = (move, path) =>
      world.withSession((session) =>
        move(session, identityOf(smallTalos()), path, quietActivity()),
      );
    await transfer(exportSecrets, file);
    await expect(transfer(exportSecrets, file)).rejects.toThrow('already exists');
    rmSync(world.env.SLIPWAY_HOME, { recursive: true });

    const grown = smallTalos({ workers: { general: { count: 2 } } });
    expect(messagesOf(await world.plan(grown))).toEqual([
      expect.stringContaining('slipway secrets import'),
    ]);
    writeFileSync(`${file}.other`, 'certs: { os: { crt: QQ==, key: QQ== } }');
    await expect(transfer(importSecrets, `${file}.other`)).rejects.toThrow('nothing was imported');
    expect(existsSync(world.env.SLIPWAY_HOME)).toBe(false);

    await transfer(importSecrets, file);
    await world.apply(grown);
    expect(await world.status(grown)).toMatchObject({ state: 'ready', machines: { length: 3 } });
  },
);

it(
  'shows the boot log from the Talos API, or without the secrets from the console',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    await world.apply(smallTalos({ version: undefined, workers: undefined }));
    const { status, stdout, stderr } = await runCli(['logs', 'homelab-cp-1'], world.env);
    expect(stdout).toMatch(/^Linux version .*booting Talos v1\.13\.9.*boot sequence: done/s);
    expect(stderr).toContain('homelab-cp-1 has booted.');
    expect(status).toBe(0);

    rmSync(world.env.SLIPWAY_HOME, { recursive: true });
    const { vmid, host } = world.guest('homelab-cp-1');
    const [lines, routes] = [[], []];
    const verdict = world.withSession((session) =>
      tailCloudInit(
        session,
        { vmid, host, type: 'qemu' },
        {
          onLine: (line) => lines.push(line),
          onRoute: (_, route) => routes.push(route),
        },
      ),
    );
    await expect
      .poll(() => world.proxmox.consoles.sessions[0]?.sizes, { timeout: 40_000 })
      .toHaveLength(1);
    void reboot(world.guests.guest('homelab-cp-1').system);
    expect(await verdict).toMatchObject({ outcome: 'done' });
    expect(routes).toEqual(['serial']);
    expect(lines).toContain('[talos] [initramfs] booting Talos v1.13.9');
  },
);

it.each([
  [{ version: 'v1.11.5' }, 'Use v1.12, v1.13 or v1.14'],
  [{ version: 'v1.15.0' }, 'Use v1.12, v1.13 or v1.14'],
  [{ network: { dhcp: true } }, 'set `api.address`'],
  [{ defaults: { image: { template: 'x' } } }, 'Image Factory'],
])('refuses %j', async (changes, words) => {
  expect(messagesOf(await (await startWorld()).plan(smallTalos(changes)))).toEqual([
    expect.stringContaining(words),
  ]);
});

it('gives running nodes a second NIC through their configs', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  await world.apply(smallTalos());
  const storage = { bridge: 'vmbr1', addresses: '198.51.100.10-19/24' };
  const defaults = { nics: ['storage'] };
  const spec = smallTalos({ networks: { storage }, defaults });
  await world.apply(spec);
  expect(world.guests.guest('homelab-cp-1').system.addresses).toEqual([
    '192.0.2.50',
    '198.51.100.10',
  ]);
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });

  const edited = smallTalos({
    network: { addresses: '192.0.2.50-69/24', gateway: '192.0.2.1', dns: ['192.0.2.9'] },
    networks: { storage: { ...storage, vlan: 7 } },
    defaults,
  });
  const plan = await world.withSession((session) =>
    replace('homelab-general-1').plan(
      { session, spec: edited, specFolder: world.folder },
      quietActivity(),
    ),
  );
  expect(messagesOf(plan)).toEqual([
    expect.stringContaining('The NICs of homelab-cp-1 do not match the spec'),
  ]);
});
