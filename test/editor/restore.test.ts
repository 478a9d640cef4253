import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { expect } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { exampleText } from '../support/world';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { borrowKubeconfig, connectRack, startRack } from './harness/rack';

test('an encrypted backup is chosen from the list, and restored', async ({ code }) => {
  const rack = await startRack();
  rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway');
  const identity = await generateX25519Identity();
  const identityFile = join(rack.folder, 'key.txt');
  writeFileSync(identityFile, identity);
  const text = exampleText('k3s-minimal', {
    name: 'vault',
    api: undefined,
    controlPlane: { count: 1 },
    workers: { general: { count: 1 } },
    backup: { encryptTo: await identityToRecipient(identity) },
  });
  await rack.apply(parseSpec(text).spec);
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.openFile('vault.slipway.yaml', text);
  const kubernetes = () => rack.backend.guest('vault-cp-1').membership.cluster;

  await code.tree.chooseFromMenu(/^vault, /, 'Back Up Cluster');
  expect(await code.notifications.read('is backed up')).toContain('.tar.gz.age');
  await code.command('Notifications: Clear All Notifications');
  kubernetes().put({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'later' } });

  await code.tree.chooseFromMenu(/^vault, /, 'Restore Cluster');
  await code.input.waitFor('Restore Cluster');
  await code.screenshot('backups');
  const newest = code.input.row(/\d:\d\d/);
  expect(await newest.innerText()).toMatch(/on this computer, [1-9][\d.]* KiB/);
  await newest.click();
  await code.input.chooseFile('Choose the age Identity', identityFile);
  const panel = new Panel(code);
  await panel.waitFor('Restore vault?');
  expect(await panel.section('To be deleted').innerText()).toContain("the cluster's objects since");
  await code.screenshot('restore plan');
  await panel.confirm('vault');
  await panel.waitFor('vault is ready');
  await code.screenshot('restored');
  expect(kubernetes().get('Namespace', 'later')).toBeUndefined();
});
