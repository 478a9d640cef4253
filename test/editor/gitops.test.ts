import { join } from 'node:path';
import { expect } from 'vitest';
import { writeFiles } from '../support/addons';
import { exampleText } from '../support/world';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { borrowKubeconfig, connectRack, startRack } from './harness/rack';
import { SpecEditor } from './harness/specEditor';

test('a Secret is installed and uninstalled, and a protected cluster stays', async ({ code }) => {
  const rack = await startRack();
  const file = join(writeFiles(rack.folder, { token: 'hunter2' }), 'token');
  const specWith = (addons) =>
    exampleText('k3s-minimal', {
      ...{ name: 'kept', protect: true, addons },
      ...{ api: undefined, controlPlane: { count: 1 }, workers: undefined },
    });
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.openFile(
    'kept.slipway.yaml',
    specWith({ secrets: { login: { data: { token: { file } } } } }),
  );
  const panel = new Panel(code);
  const secret = () =>
    rack.backend.guest('kept-cp-1').membership.cluster.get('Secret', 'login', 'default');

  await code.command('Proxmox: Provision Cluster');
  await panel.waitFor('Plan for kept');
  expect(await panel.text()).toContain(`addons.secrets.login.data.token: ${file}`);
  expect(await panel.text()).not.toContain('hunter2');
  await code.screenshot('plan with a secret');
  await panel.press('Provision');
  await panel.waitFor('kept is ready');
  expect(secret().data).toEqual({ token: btoa('hunter2') });

  await panel.openSpec();
  await new SpecEditor(code).type(specWith(undefined));
  await code.command('Proxmox: Uninstall Add-on');
  await code.input.pick('login');
  await panel.waitFor(/^Uninstall .*login from kept/);
  await code.screenshot('uninstall plan');
  await panel.press('Uninstall');
  await panel.waitFor(/login is uninstalled/);
  expect(secret()).toBeUndefined();

  await panel.openSpec();
  await code.command('Proxmox: Destroy Cluster');
  expect(await code.notifications.read('kept is protected')).toContain('nothing was changed');
});
