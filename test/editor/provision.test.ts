import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { addConnection, kubectl, smallSpec } from './harness/steps';

const START = { method: 'POST', path: /\/status\/start$/ };
const OWN_KUBECONFIG = `apiVersion: v1
kind: Config
current-context: work
contexts:
  - { name: work, context: { cluster: work } }
clusters:
  - { name: work, cluster: { server: 'https://127.0.0.3:1' } }
`;

function writeOwnKubeconfig(home: string): void {
  mkdirSync(join(home, '.kube'), { recursive: true });
  writeFileSync(join(home, '.kube', 'config'), OWN_KUBECONFIG);
}

function machinesOf(proxmox, cluster: string): string[] {
  const names = [...proxmox.state.guests.values()].map((guest) => guest.config.name ?? '');
  return names.filter((name) => name.startsWith(`${cluster}-`)).sort();
}

test('the panel follows a run that is cancelled, fails, resumes and is destroyed', async ({
  code,
  proxmox,
}) => {
  const { home } = code.server;
  writeOwnKubeconfig(home);
  await addConnection(code, proxmox, 'rack');
  // On a subnet of its own, so that what a failure leaves behind spares the other tests.
  await code.openFile('edge.slipway.yaml', smallSpec('edge').replaceAll('192.0.2', '203.0.113'));

  let release;
  const until = new Promise((resolve) => (release = resolve));
  proxmox.addFault({ ...START, times: 2, effect: { kind: 'hold-task', until } });
  await code.command('Proxmox: Provision Cluster');
  const panel = new Panel(code);
  await panel.waitFor('Plan for edge');
  const hosts = panel.section('Hosts');
  expect(await hosts.getByRole('listitem').allInnerTexts()).toEqual(
    expect.arrayContaining([expect.stringMatching(/edge-cp-1\s+add.*203\.0\.113\.50/s)]),
  );
  expect(await hosts.getByRole('img', { name: /^Memory: .* before, .* after/ }).count()).toBe(3);
  expect(machinesOf(proxmox, 'edge')).toEqual([]);
  await panel.button('Provision').press('Enter');

  await code.tree.row(/^edge-cp-1, \d\/\d Start the machine/).waitFor();
  await code.tree.row(/^edge-general-1, \d\/\d Start the machine/).waitFor();
  await code.command('View: Close Editor');
  await code.editor.tab('edge.slipway.yaml').waitFor();
  await code.page.locator('.statusbar').getByText('Provisioning edge').click();
  await panel.waitFor('Provisioning edge');
  expect(await panel.lane('edge-cp-1').innerText()).toMatch(/Start the machine/);
  await code.command('Proxmox: Destroy Cluster');
  expect(await code.notifications.read('already working')).toContain('edge on rack');
  await code.command('Notifications: Clear All Notifications');
  await panel.press('Cancel');
  await panel.waitFor('Provisioning edge was cancelled');
  release();
  expect(machinesOf(proxmox, 'edge')).toEqual(['edge-cp-1', 'edge-general-1']);

  const message = 'no space left <a href="command:workbench.action.reloadWindow">here</a>';
  const effect = { kind: 'status', status: 500, when: 'before', message } as const;
  proxmox.addFault({ method: 'DELETE', path: /\/content\/.*edge-cp-1/, effect });
  await panel.press('Resume');
  await panel.waitFor('Provisioning edge failed');
  const failure = await panel.section('What went wrong').innerText();
  expect(failure).toContain('“Delete the boot ISO” failed for edge-cp-1');
  expect(failure).toContain(message);
  expect(failure).toContain('Free some space');
  expect(await panel.frame.getByRole('link').count()).toBe(0);
  const lane = panel.lane('edge-cp-1');
  await lane.getByRole('button', { name: 'Failed edge-cp-1' }).click();
  await lane.getByRole('button', { name: 'Boot and install' }).click();
  const log = lane.getByRole('group', { name: 'Log of Boot and install' });
  await expect.poll(() => log.innerText()).toMatch(/cloud-init/i);
  await code.screenshot('failure');

  await lane.getByRole('button', { name: 'Cloud-init of edge-cp-1' }).click();
  await code.editor.tab('cloud-init of edge-cp-1').waitFor();
  await expect.poll(() => code.editor.text()).toContain('[slipway] done');
  await code.command('View: Close Editor');
  await lane.getByRole('button', { name: 'Console of edge-cp-1' }).click();
  await expect.poll(() => code.terminal.text()).toMatch(/login:|serial/i);
  await code.command('Terminal: Kill All Terminals');

  await panel.press('Resume');
  await panel.waitFor('edge is ready');
  expect(await panel.text()).toMatch(/https:\/\/203\.0\.113\.49:6443.*2 of 2 nodes ready.*Merged/s);
  expect(await code.notifications.read('is provisioned')).toContain(join(home, '.kube', 'config'));
  expect(machinesOf(proxmox, 'edge')).toEqual(['edge-cp-1', 'edge-general-1']);
  expect(await kubectl(home, '--context', 'edge', 'get', 'nodes')).toMatch(/edge-general-1 +Ready/);

  await panel.openSpec();
  await code.editor.pressTitleButton('Plan Cluster');
  await panel.frame.getByText('No changes: the cluster matches the spec').waitFor();
  await panel.waitFor('edge is ready');

  await code.tree.pressInline(/^edge-general-1/, 'Merge Kubeconfig');
  await code.notifications.press('The context edge is up to date', 'Open Terminal');
  await code.terminal.run('kubectl get nodes');
  await expect.poll(() => code.terminal.text()).toMatch(/edge-cp-1 +Ready/);
  expect(await kubectl(home, 'config', 'current-context')).toBe('work\n');

  await code.tree.show('Explorer');
  await code.tree.chooseFromMenu('edge.slipway.yaml', 'Destroy Cluster');
  await panel.waitFor('Destroy edge?');
  expect(await panel.section('To be deleted').getByRole('listitem').count()).toBe(2);
  const name = panel.frame.getByRole('textbox', { name: 'Type edge to confirm' });
  await name.fill('yes');
  await name.press('Enter');
  expect(await panel.button('Destroy').isDisabled()).toBe(true);
  await code.screenshot('destroy');
  expect(machinesOf(proxmox, 'edge')).toHaveLength(2);
  await panel.confirm('edge');
  await panel.waitFor('edge is destroyed');
  expect(await code.notifications.read('is destroyed')).toContain(
    'Its kubeconfig context was removed',
  );
  expect(machinesOf(proxmox, 'edge')).toEqual([]);
  expect(await kubectl(home, 'config', 'get-contexts', '-o', 'name')).toBe('work\n');
  expect(proxmox.violations).toEqual([]);
});

test("a context of the user's with the cluster's name is kept", async ({ code, proxmox }) => {
  const { home } = code.server;
  writeOwnKubeconfig(home);
  await addConnection(code, proxmox, 'rack');
  await code.openFile('work.slipway.yaml', smallSpec('work').replaceAll('192.0.2', '198.51.100'));
  await code.editor.pressTitleButton('Provision Cluster');
  const panel = new Panel(code);
  await panel.frame.getByText('Your kubeconfig already uses the name').waitFor();
  await panel.press('Provision');
  await code.input.answer('belongs to another cluster', 'work-lab');
  await code.notifications.with('The context work-lab was added').waitFor();
  expect(await kubectl(home, '--context', 'work-lab', 'get', 'nodes')).toMatch(/work-cp-1 +Ready/);
  expect(await kubectl(home, 'config', 'view', '--minify')).toContain('https://127.0.0.3:1');
});

test('problems in the text as typed land on their lines', async ({ code, proxmox }) => {
  await addConnection(code, proxmox, 'rack');
  await code.openFile('typo.slipway.yaml', smallSpec('typo', 'defaults:\n  storage: local-zfs\n'));

  await code.editor.replaceLine(6, '  gatewy: 192.0.2.1');
  await code.command('Proxmox: Provision Cluster');
  await code.notifications.press(/typo.slipway.yaml has \d errors?/, 'Show Problems');
  const typo = expect.stringMatching(/gatewy.*gateway.*\[Ln 6, Col 3\]/);
  await expect.poll(() => code.editor.problems()).toContainEqual(typo);

  await code.editor.replaceLine(6, '  gateway: 192.0.2.1');
  await expect.poll(() => code.editor.problems()).toEqual([]);

  await code.editor.replaceLine(15, '  storage: ceph');
  await code.command('Proxmox: Provision Cluster');
  const storage = expect.stringMatching(/ceph.*\[Ln 15, /);
  await expect.poll(() => code.editor.problems()).toContainEqual(storage);
  expect(await code.notifications.read('ceph')).toContain('nothing was changed');
  await code.screenshot('problems');
  expect(machinesOf(proxmox, 'typo')).toEqual([]);
});

test('a spec picks its connection by name, or the user does', async ({ code, proxmox }) => {
  await addConnection(code, proxmox, 'rack');
  await addConnection(code, proxmox, 'attic');
  await code.openFile('named.slipway.yaml', smallSpec('named', 'proxmox:\n  connection: cellar\n'));
  await code.editor.pressTitleButton('Plan Cluster');
  expect(await code.notifications.read('no connection named')).toContain(
    'Line 15: There is no connection named cellar. Use rack or attic',
  );

  await code.editor.replaceLine(15, '  connection: attic');
  await code.editor.pressTitleButton('Plan Cluster');
  await code.editor.tab('named on attic').waitFor();

  await code.openFile('unnamed.slipway.yaml', smallSpec('unnamed'));
  await code.editor.pressTitleButton('Provision Cluster');
  await code.input.pick('attic');
  await code.editor.tab('unnamed on attic').waitFor();
  // With two specs and two connections, only the panel in front can say which are meant.
  const panel = new Panel(code);
  await panel.waitFor('Plan for unnamed');
  await code.command('Proxmox: Destroy Cluster');
  await code.notifications.read('unnamed on attic has no machines');
  expect(machinesOf(proxmox, 'unnamed')).toEqual([]);
});

test('a plan does not run once its spec has changed', async ({ code, proxmox }) => {
  await addConnection(code, proxmox, 'rack');
  await code.openFile('stale.slipway.yaml', smallSpec('stale'));
  await code.editor.pressTitleButton('Plan Cluster');
  const panel = new Panel(code);
  await panel.openSpec();
  await code.editor.replaceLine(13, '    count: 3');
  await code.page.locator('.tab', { hasText: 'stale on rack' }).click();
  await panel.press('Provision');
  await panel.frame.getByText('this is a new plan').waitFor();
  expect(await panel.text()).toContain('create 4 machines');
  expect(machinesOf(proxmox, 'stale')).toEqual([]);
});
