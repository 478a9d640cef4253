// @module-tag e2e
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runCli } from '../../support/cli';
import { example, exampleText, startWorld } from '../../support/world';

// macOS has only one loopback address.
describe.skipIf(process.platform === 'darwin')('the command line', () => {
  async function start() {
    const world = await startWorld({ listenOnEveryHost: true });
    const inventory = (env = {}) => runCli(['inventory', '--json'], { ...world.env, ...env });
    const folder = join(world.env.SLIPWAY_HOME, 'peers');
    return { world, inventory, file: () => join(folder, readdirSync(folder)[0]) };
  }

  it('learns the other hosts once, and uses them only for that endpoint and pin', async () => {
    const { world, inventory } = await start();
    const { requests } = world.proxmox;
    expect(await inventory()).toMatchObject({ status: 0, stderr: '' });
    const first = requests.length;
    await inventory();
    expect(requests.length - first).toBe(first - 2);

    await world.proxmox.setHostOnline('pve1', false);
    const moved = await inventory();
    expect(moved.status).toBe(0);
    expect(moved.stderr).toMatch(
      /^Warning: \S+ does not respond, so Slipway is using pve[23] instead\.\n$/,
    );

    const before = requests.length;
    const other = await inventory({ PROXMOX_VE_FINGERPRINT: 'ab'.repeat(32) });
    expect(other.json().error).toMatchObject({
      code: 'unreachable',
      hint: expect.stringContaining('another host of its cluster'),
    });
    expect(requests).toHaveLength(before);
  });

  it(
    'drains the host that it connects to, works while that is off, and restores it',
    { tags: ['slow'] },
    async () => {
      const { world } = await start();
      const pools = {
        controlPlane: { hosts: ['pve2'] },
        workers: { general: { hosts: ['pve1'] } },
      };
      const path = join(world.folder, 'homelab.slipway.yaml');
      const changes = { ...pools, api: undefined };
      writeFileSync(path, exampleText('k3s-minimal', changes));
      await world.apply(example('k3s-minimal', changes));
      const host = (...args) => runCli(['host', ...args, path, 'pve1', '--yes'], world.env);

      const drained = await host('drain', '--no-migrate');
      expect(drained.stdout).toContain('drain it and shut it down');
      expect(drained.stdout).toContain('No machine of homelab is running on pve1.');
      await world.proxmox.setHostOnline('pve1', false);
      const early = await host('restore');
      expect(early).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('pve1 is offline'),
      });
      await world.proxmox.setHostOnline('pve1', true);
      const restored = await host('restore');
      expect(restored.status).toBe(0);
      expect(restored.stdout).toContain('pve1 is restored for homelab.');
    },
  );

  it(
    'repairs a damaged file, and needs no home that it can write',
    { tags: ['slow'] },
    async () => {
      const { inventory, file } = await start();
      await inventory();
      const stored = JSON.parse(readFileSync(file(), 'utf8'));
      const peers = stored.peers.map((peer) => ({ ...peer, fingerprint: '' }));
      writeFileSync(file(), JSON.stringify({ ...stored, peers }));
      expect(await inventory()).toMatchObject({ status: 0, stderr: '' });
      expect(JSON.parse(readFileSync(file(), 'utf8')).peers).toEqual(stored.peers);

      const underAFile = { SLIPWAY_HOME: join(file(), 'home') };
      expect(await inventory(underAFile)).toMatchObject({ status: 0, stderr: '' });
    },
  );
});
