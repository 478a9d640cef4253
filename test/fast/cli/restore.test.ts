import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { expect, it } from 'vitest';
import { runCli } from '../../support/cli';
import { exampleText, startWorld } from '../../support/world';
import { cluster } from '../engine/dayTwo/helpers';
import { takeBackup, write, written } from '../engine/restore/helpers';

it('restores an encrypted backup from a pipe', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  const identity = await generateX25519Identity();
  const backup = { encryptTo: await identityToRecipient(identity) };
  const changes = { api: undefined, controlPlane: { count: 1 }, workers: undefined, backup };
  const [spec, key] = ['homelab.slipway.yaml', 'key.txt'].map((name) => join(world.folder, name));
  writeFileSync(spec, exampleText('k3s-minimal', changes));
  writeFileSync(key, identity);
  await world.apply(cluster('k3s', changes));
  write(world, 'kept');
  const file = await takeBackup(world, cluster('k3s', changes));
  write(world, 'later');
  const restore = (...args) => runCli(['restore', spec, ...args], world.env, readFileSync(file));

  expect(await restore('-', '--identity', key)).toMatchObject({ status: 2 });
  expect((await restore('-', '--yes', '--json')).json().error.code).toBe('identity-needed');
  const unconfirmed = await restore('latest', '--identity', key);
  expect(unconfirmed.stdout).toContain("Every change to the cluster's objects since");
  expect(unconfirmed.stderr).toContain('no terminal to ask for confirmation');
  expect(written(world)).toEqual(['kept', 'later']);

  const done = await restore('-', '--identity', key, '--yes');
  expect(done).toMatchObject({ status: 0, stdout: expect.stringContaining('homelab is restored') });
  expect(done.stdout + done.stderr).not.toContain(identity);
  expect(written(world)).toEqual(['kept']);
});
