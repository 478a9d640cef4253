import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../src/distributions/parseSpec';
import { exportSecrets } from '../../src/operations/secrets';
import { quietActivity } from '../../src/support/activity';
import { ageKey } from '../support/archives';
import { smallCluster } from '../support/world';
import { test } from './harness/fixtures';
import { borrowKubeconfig, connectRack, startRack } from './harness/rack';
import { kubectl, smallSpec } from './harness/steps';

const OWN_KUBECONFIG = `apiVersion: v1
kind: Config
current-context: work
contexts:
  - name: work
    context: { cluster: work, user: work }
`;

test('a cluster is found from Proxmox alone, with its readiness and spec', async ({ code }) => {
  const rack = await startRack();
  rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway');
  await rack.apply(smallCluster({ name: 'lab' }));
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.tree.row('lab, 2 of 2 Ready, k3s').waitFor();
  await code.tree.row('lab-cp-1, Ready, control plane').waitFor();

  await code.tree.chooseFromMenu(/^lab, /, 'Back Up Cluster');
  await code.answerDialog('Back Up Unencrypted');
  await code.notifications.read('so keep it private');

  const spec = join(code.folder, 'found.slipway.yaml');
  writeFileSync(spec, smallSpec('lab', `backup:\n  encryptTo: ${(await ageKey()).recipient}\n`));
  await code.tree.pressInline(/^lab, .*found\.slipway\.yaml/, "Open Cluster's Spec");
  await code.editor.tab('found.slipway.yaml').waitFor();
  await code.tree.chooseFromMenu(/^lab, /, 'Back Up Cluster');
  expect(await code.notifications.read('encrypted with age')).toContain('.tar.gz.age');
  await code.tree.row(/^Newest backup: .* on this computer/).waitFor();
  await code.tree.pressInline(/^lab, /, 'Open kubectl Terminal');
  await code.terminal.run('kubectl get nodes');
  await expect.poll(() => code.terminal.text()).toMatch(/lab-general-1 +Ready/);

  await code.command('Notifications: Clear All Notifications');
  await code.tree.chooseFromMenu('lab-cp-1, Ready', 'Tail cloud-init');
  await expect.poll(() => code.editor.text()).toContain('[slipway] done');
  await code.tree.setWidth(520);
  for (const theme of ['light', 'dark'] as const) {
    await code.setTheme(theme);
    await code.screenshot(`sidebar ${theme}`);
  }
  await code.tree.setWidth(300);

  await code.tree.chooseFromMenu('lab-general-1, Ready', 'Stop Guest');
  await code.answerDialog('Stop');
  await code.tree.row('lab, 1 of 2 Ready').waitFor();
});

test("someone else's k3s is merged, switched to and undone, and so is a file", async ({ code }) => {
  const rack = await startRack();
  await rack.addVm('old-k3s');
  const kubeconfig = borrowKubeconfig(code);
  mkdirSync(dirname(kubeconfig));
  writeFileSync(kubeconfig, OWN_KUBECONFIG);
  await connectRack(code, rack);

  await code.tree.chooseFromMenu('nas, VM 101', 'Merge Kubeconfig');
  await code.notifications.read('nas has no kubeconfig');
  await code.tree.chooseFromMenu('old-k3s, VM 200', 'Merge Kubeconfig');
  await code.notifications.read('The context old-k3s was added');
  await code.screenshot('merged');
  await code.notifications.press('was added', 'Switch Context');
  await code.notifications.read('kubectl now uses old-k3s');
  expect(await kubectl(code.server.home, 'get', 'nodes')).toMatch(/old-k3s +Ready/);
  const copy = join(code.folder, 'saved.kubeconfig');
  writeFileSync(copy, readFileSync(kubeconfig));
  onTestFinished(() => rmSync(copy));
  await code.notifications.press('kubectl now uses', 'Undo');
  await code.notifications.read('was undone');
  expect(readFileSync(kubeconfig, 'utf8')).toBe(OWN_KUBECONFIG);

  await code.tree.show('Explorer');
  await code.tree.chooseFromMenu('saved.kubeconfig', 'Merge Kubeconfig File');
  await code.input.answer("Enter a name for the file's", 'work');
  await code.input.answer('Enter the API server address', '192.0.2.200');
  await code.input.answer('Choose another name', 'saved');
  expect(await code.notifications.read('The context saved was added')).not.toContain('not respond');
  expect(parse(readFileSync(kubeconfig, 'utf8'))['current-context']).toBe('work');
  expect(await kubectl(code.server.home, '--context=saved', 'get', 'nodes')).toContain('Ready');

  await code.command('Proxmox: Undo Kubeconfig Merge');
  expect(await code.answerDialog('Undo')).toContain('the merge of saved');
  await expect.poll(() => readFileSync(kubeconfig, 'utf8')).toBe(OWN_KUBECONFIG);
});

test("a Talos cluster's volume is shown, and its secrets and volume have commands", async ({
  code,
}) => {
  const rack = await startRack();
  const text = smallSpec('pinned', 'addons:\n  proxmoxCsi: {}\n').replace('k3s', 'talos');
  const volumes = 'volumes:\n  media: { size: 4, storage: shared }\n';
  await rack.apply(parseSpec(text + volumes).spec);
  const backup = join(rack.folder, 'backup.yaml');
  await rack.withSession((session) =>
    exportSecrets(session, { name: 'pinned', machineNames: [] }, backup, quietActivity()),
  );
  await connectRack(code, rack);
  await code.tree.sidebar.locator('.pane').last().hover();
  await code.page.mouse.wheel(0, 500);
  await code.tree.row('media: 4 GiB on shared').waitFor();

  await code.openFile('pinned.slipway.yaml', text + volumes);
  await code.command('Proxmox: Import Cluster Secrets');
  await code.input.chooseFile('Import Cluster Secrets', backup);
  expect(await code.notifications.read('are stored in')).toContain(
    join(code.server.home, '.slipway', 'talos'),
  );
  await code.screenshot('volume');

  await rack.destroy(parseSpec(text).spec);
  await code.command('Proxmox: Delete Volume');
  await code.input.pick('media');
  await code.input.answer('with all its data', 'yes');
  await code.input.answer('press Escape to keep the volume', 'media');
  await code.notifications.read(/Deleted \S*_pv-media/);
  expect(rack.volumes('images').filter(({ volid }) => volid.includes('_pv-'))).toEqual([]);
});
