import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startSimulator } from '../../src/simulator/simulator';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { SpecEditor } from './harness/specEditor';
import { kubectl } from './harness/steps';

test('a new user gets from an empty folder to kubectl without typing YAML', async ({
  openWindow,
  onTestFinished,
}) => {
  const proxmox = await startSimulator({ stock: true, listenAddress: '127.0.0.2', timeScale: 0 });
  onTestFinished(() => proxmox.close());
  const { SLIPWAY_GUEST_PROXY, SLIPWAY_MIRROR } = proxmox.env;
  const code = await openWindow({ env: { SLIPWAY_GUEST_PROXY, SLIPWAY_MIRROR } });
  const panel = new Panel(code);
  expect(readdirSync(code.folder)).toEqual([]);

  await code.command('Welcome: Open Walkthrough...');
  await code.input.pick('Kubernetes on Proxmox');
  await code.page.getByText('Describe your cluster').click();
  await code.screenshot('walkthrough');
  await code.page.locator('.monaco-button:visible', { hasText: 'New Cluster' }).click();

  await code.input.pick('Add Connection');
  await code.input.answer('Enter the address of a Proxmox host', proxmox.env.PROXMOX_VE_ENDPOINT);
  await code.answerDialog('Trust');
  await code.input.pick('API token');
  await code.input.answer('Enter the token ID', proxmox.env.PROXMOX_VE_API_TOKEN);
  await code.input.answer('Enter a name for this connection', 'rack');
  const questions = [
    'Name the cluster',
    'Lightweight, with',
    '2 workers',
    'No guest or spec is known',
  ];
  for (const [index, question] of questions.entries()) {
    await code.input.waitFor(question);
    await code.screenshot(`new cluster ${index + 1}`);
    await code.input.widget.locator('.quick-input-box input').press('Enter');
  }
  await code.editor.tab('homelab.slipway.yaml').waitFor();
  const spec = readFileSync(join(code.folder, 'homelab.slipway.yaml'), 'utf8');
  expect(spec).toMatch(/^version: v1\.\d+\.\d+\+k3s1$/m);
  await code.screenshot('new cluster spec');

  await code.notifications.press('is saved', 'Provision Cluster');
  await panel.press('Provision');
  await panel.waitFor('homelab is ready');
  expect(await panel.text()).toContain('3 of 3 nodes ready');
  const nodes = await kubectl(code.server.home, '--context', 'homelab', 'get', 'nodes');
  expect(nodes.match(/ Ready /g)).toHaveLength(3);
  expect(proxmox.violations).toEqual([]);
});

test('New Cluster offers the demo, and never replaces a file', async ({ code }) => {
  await code.openFile('taken.slipway.yaml', '# Mine\n');
  await code.command('Proxmox: New Cluster');
  await code.input.pick('Use the Demo');
  await code.input.answer('Name the cluster', 'taken');
  await code.input.answer('taken.slipway.yaml already exists', 'trial');
  await code.input.pick('kubeadm');
  await code.input.pick('Single node');
  await code.input.answer('Enter an address range', '192.0.2.221-230/24');
  await code.input.answer('belongs to the host pve1', '192.0.2.180-189/24');
  await code.editor.tab('trial.slipway.yaml').waitFor();
  await code.command('Proxmox: Plan Cluster');
  const panel = new Panel(code);
  await panel.waitFor('Plan for trial');
  expect(await panel.text()).toMatch(/on Demo \(simulated\).*trial-cp-1.*192\.0\.2\.180/s);
  expect(readFileSync(join(code.folder, 'taken.slipway.yaml'), 'utf8')).toBe('# Mine\n');

  await code.command('Proxmox: New Cluster');
  await code.input.answer('Name the cluster', 'second');
  await code.input.pick('OKD');
  await code.input.pick('Single node');
  await code.input.answer('Enter a DNS domain', 'not a domain!');
  await code.input.answer('Enter a domain such as', 'lab.example');
  await code.input.answer('Enter an address range', '192.0.2.185-199/24');
  await code.input.answer('belongs to the spec trial.slipway.yaml', '192.0.2.190-199/24');
  await code.editor.tab('second.slipway.yaml').waitFor();
  await new SpecEditor(code).lens('Not created on Demo').waitFor();
  const second = readFileSync(join(code.folder, 'second.slipway.yaml'), 'utf8');
  expect(second).toMatch(/distribution: okd.*domain: lab\.example.*haproxy:/s);
});
