import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { inProxmox } from '../fast/engine/dayTwo/helpers';
import { addDisk, hasDisk } from '../support/outside';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { borrowKubeconfig, connectRack, startRack } from './harness/rack';
import { SpecEditor } from './harness/specEditor';
import { smallSpec } from './harness/steps';

test('a cluster is changed, repaired, backed up, stopped and started', async ({ code }) => {
  const rack = await startRack();
  const home = (rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway'));
  const text = smallSpec('lab');
  await rack.apply(parseSpec(text).spec);
  rack.proxmox.changeGuest(rack.guest('lab-cp-1').vmid, { onboot: '0' });
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.setTheme('dark');
  await code.openFile('lab.slipway.yaml', text);
  const [spec, panel] = [new SpecEditor(code), new Panel(code)];
  const rowsOf = (section) => panel.section(section).getByRole('listitem').allInnerTexts();
  await spec.lens('1 change on rack').waitFor();

  await spec.type(
    text.replace('count: 1', 'count: 1\n  memory: 6GiB\n  cloudInit: { timezone: UTC }'),
  );
  await code.tree.chooseFromMenu('lab-general-1, Ready', 'Replace Machine');
  await panel.waitFor('Replace lab-general-1?');
  expect(await rowsOf('To be replaced')).toEqual([
    expect.stringMatching(/^remove\s+lab-general-1/),
    expect.stringMatching(/^add\s+lab-general-1/),
  ]);
  expect(await rowsOf('Changes')).toEqual([
    expect.stringMatching(/^live\s+lab-cp-1.*boot/is),
    expect.stringMatching(/^restart\s+lab-cp-1.*6 GiB.*reboot/s),
    expect.stringMatching(/^new machines only\s+`?cloudInit`? changed/),
  ]);
  expect(await panel.button('Replace').isDisabled()).toBe(true);
  await code.screenshot('replace');
  const hostKey = () => rack.record('lab-general-1').ssh.hostKey;
  const formerKey = hostKey();
  const stderr = 'write: No space left on device';
  const fault = { machine: 'lab-general-1', command: /systemctl .*start.*k3s/, stderr };
  const repair = rack.backend.failCommand({ ...fault, times: 'always' });
  await panel.confirm('lab');
  await panel.waitFor('Replacing lab-general-1 failed');
  const failure = panel.section('What went wrong');
  await failure
    .getByText(/cloud-init-output\.log$/)
    .first()
    .click();
  expect(await failure.innerText()).toMatch(/No space.*Likely cause: the disk.*Cloud-init v/s);
  await code.screenshot('diagnosis');
  repair();
  await panel.press('Resume');
  await panel.waitFor('lab is ready');
  expect(hostKey()).not.toBe(formerKey);
  expect(rack.guest('lab-cp-1').config).toMatchObject({ memory: '6144', onboot: '1' });

  await code.tree.chooseFromMenu(/^lab, /, 'Back Up Cluster');
  const saved = await code.notifications.read('is backed up');
  expect(saved).toContain(join(home, 'backups', readdirSync(join(home, 'backups'))[0]));
  await code.command('Notifications: Clear All Notifications');

  await code.tree.chooseFromMenu(/^lab, /, 'Stop Cluster');
  await panel.waitFor('Stop lab?');
  await panel.press('Stop');
  await panel.waitFor('lab is stopped');
  await code.tree.row('lab, stopped').waitFor();
  await code.screenshot('stopped');
  await code.command('Proxmox: Start Cluster');
  await panel.press('Start');
  await panel.waitFor('lab is ready');

  // As a restore under another VMID leaves it.
  const { vmid, config } = rack.guest('lab-general-1');
  rack.proxmox.state.guests.delete(vmid);
  const { name, description, tags } = config;
  rack.proxmox.addGuest({ vmid: 300, name, config: { description, tags } });
  await code.command('Proxmox: Adopt Machine');
  await code.input.pick('lab-general-1');
  await panel.press('Adopt');
  await panel.waitFor('lab-general-1 is adopted');
  expect(rack.record('lab-general-1').vmid).toBe(300);

  await code.tree.chooseFromMenu(/^rack,/, 'Run Doctor');
  expect(await code.notifications.read('Doctor on rack')).toMatch(/\d+ ok, .* 0 failed/);
  await code.editor.tab('Doctor on rack').waitFor();
});

test("the user's data takes a consent of its own, and a lost machine shows", async ({ code }) => {
  const rack = await startRack();
  rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway');
  const text = smallSpec('lab');
  await rack.apply(parseSpec(text).spec);
  const volid = addDisk(rack, 'lab-general-1');
  rack.backend.addLocalVolume('lab-general-1', { name: 'orders', namespace: 'shop', size: '5Gi' });
  borrowKubeconfig(code);
  await connectRack(code, rack);
  await code.openFile('lab.slipway.yaml', text);
  const panel = new Panel(code);

  await code.tree.chooseFromMenu('lab-general-1, Ready', 'Replace Machine');
  await panel.waitFor('Replace lab-general-1?');
  expect(await panel.text()).toContain(rack.env.PROXMOX_VE_ENDPOINT);
  expect(await panel.section('Your data on these machines').innerText()).toMatch(
    /scsi5, 500 GiB.*shop\/orders/s,
  );
  await panel.confirm('lab');
  expect(await panel.button('Replace').isDisabled()).toBe(true);
  await code.screenshot('data consent');
  expect(hasDisk(rack, volid)).toBe(true);
  await panel.frame.getByRole('checkbox', { name: 'Delete this data too' }).click();
  await panel.press('Replace');
  await panel.waitFor('lab is ready');
  expect(hasDisk(rack, volid)).toBe(false);

  await inProxmox(rack, 'lab-general-1').delete();
  await panel.press('Check Health');
  await panel.waitFor('lab is not ready');
  expect(await panel.section('Nodes').innerText()).toMatch(/lab-general-1\s+Missing/);
  await code.screenshot('missing machine');
});

test('OKD says what the firewall needs first, and ends with its console', async ({ code }) => {
  const clipboard = () => code.page.evaluate('navigator.clipboard.readText()');
  await code.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await code.setTheme('dark');
  await code.command('Proxmox: Try the Demo');
  await code.editor.tab('demo.slipway.yaml').waitFor();
  const example = readFileSync('examples/okd.slipway.yaml', 'utf8');
  const text = example.replace(/^workers:.*/ms, '').replace('count: 3', 'count: 1');
  await code.openFile('okd.slipway.yaml', text.replace('example.com', 'unknown.test'));
  await code.editor.pressTitleButton('Provision Cluster');
  const panel = new Panel(code);
  await panel.waitFor('okd cannot be provisioned yet');
  expect(await panel.button('Provision').count()).toBe(0);
  await panel.button(/^Copy .*dnsmasq/).click();
  await expect.poll(clipboard).toContain('api-int.okd.unknown.test');
  await code.screenshot('okd refused');

  await panel.openSpec();
  await new SpecEditor(code).type(text);
  await code.editor.pressTitleButton('Provision Cluster');
  await panel.waitFor('Plan for okd');
  expect(await panel.section('Set up first').innerText()).toContain('api-int.okd.example.com');
  await code.screenshot('okd plan');
  await panel.press('Provision');
  await panel.waitFor('okd is ready');
  await panel.button('https://console-openshift-console.apps.okd.example.com').waitFor();
  await panel.press('Copy the password of kubeadmin');
  await code.notifications.read('Copied the password');
  const password = await clipboard();
  expect(password).toMatch(/^simulated-\w+$/);
  expect(await panel.text()).not.toContain(password);
  await code.screenshot('okd done');
});
