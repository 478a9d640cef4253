import { join } from 'node:path';
import { expect } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { exampleText } from '../support/world';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { borrowKubeconfig, connectRack, startRack } from './harness/rack';

test('a cluster is patched and renewed, and its host is drained, restored and lost', async ({
  code,
}) => {
  const rack = await startRack();
  rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway');
  const text = exampleText('k3s-minimal', {
    name: 'lab',
    api: undefined,
    controlPlane: { hosts: ['pve1'] },
    workers: { general: { hosts: ['pve3'] } },
  });
  await rack.apply(parseSpec(text).spec);
  await rack.backend.ageCertificates('lab-cp-1', { days: 300 });
  rack.backend.publishPackage('linux-image-cloud', '6.12.99-1');
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.openFile('lab.slipway.yaml', text);
  const panel = new Panel(code);
  const fromMenu = (title) => code.tree.chooseFromMenu(/^lab, /, title);
  async function approve(question, verb, result) {
    await panel.waitFor(question);
    await code.screenshot(verb.toLowerCase());
    await panel.press(verb);
    await panel.waitFor(result);
  }

  await code.tree.row(/ertificates.*expire/).waitFor();
  await fromMenu('Renew Certificates');
  await approve(/^Renew/, 'Renew', 'lab is ready');

  const bootId = () => rack.backend.guest('lab-general-1').system.bootId;
  const before = bootId();
  await fromMenu('Patch Cluster');
  await approve('Patch lab?', 'Patch', 'lab is ready');
  expect(bootId()).not.toBe(before);

  await fromMenu('Drain Host');
  await code.input.pick('pve3');
  await approve('Drain pve3 for lab?', 'Drain', 'No machine of lab is running on pve3');
  expect(rack.guest('lab-general-1').host).not.toBe('pve3');
  await fromMenu('Restore Host');
  await code.input.pick('pve3');
  await approve(/pve3/, 'Restore', /restored/);
  expect(rack.guest('lab-general-1').host).toBe('pve3');

  await fromMenu('Revoke SSH Key');
  await code.input.pick('SHA256:');
  expect(await code.notifications.read('is the last key that gives access to')).toContain(
    'lab-cp-1',
  );
  await code.command('Notifications: Clear All Notifications');

  await rack.proxmox.setHostOnline('pve3', false);
  await fromMenu('Give Up Lost Host');
  await code.input.pick('pve3');
  await panel.waitFor('Plan for lab');
  expect(await panel.section('To be deleted').innerText()).toContain(
    'Permanently give up lab-general-1',
  );
  await code.screenshot('lost host');
  await panel.confirm('pve3');
  await panel.waitFor('lab is ready');
  expect(rack.guest('lab-general-2').host).not.toBe('pve3');
});
