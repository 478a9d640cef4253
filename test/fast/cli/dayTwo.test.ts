// @module-tag e2e
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../../support/cli';
import { exampleText, smallCluster, startWorld } from '../../support/world';

it('deletes a machine unattended only when it is named or --allow-delete is given', async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ workers: { general: { count: 2 } } }));
  const path = join(world.folder, 'homelab.slipway.yaml');
  const pools = { controlPlane: { count: 1 }, workers: { general: { count: 1, tags: ['new'] } } };
  writeFileSync(path, exampleText('k3s-minimal', { api: undefined, ...pools }));
  const slipway = (command, ...args) => runCli([command, path, ...args, '--yes'], world.env);
  const before = world.snapshot();

  for (const args of [['apply'], ['replace', 'homelab-general-1']]) {
    const refused = await slipway(...args);
    expect(refused.status).toBe(1);
    expect(refused.stderr).toMatch(/deletes homelab-general-2\.\nAdd --allow-delete/);
  }
  expect(world.snapshot()).toEqual(before);

  const allowed = await slipway('apply', '--allow-delete');
  expect(allowed.stdout).toMatch(/~ +homelab-general-1 +\[live\] [^]*- +homelab-general-2 /);
  expect(world.guest('homelab-general-2')).toBeUndefined();

  const { hostKey } = world.record('homelab-general-1').ssh;
  expect((await slipway('replace', 'homelab-general-1')).status).toBe(0);
  expect(world.record('homelab-general-1').ssh.hostKey).not.toBe(hostKey);

  expect((await slipway('adopt', 'homelab-general-1', 'seven')).status).toBe(2);
  expect((await slipway('adopt', 'homelab-general-1', '777')).stderr).toContain(
    'cannot see a guest 777',
  );
});
