import { expect } from 'vitest';
import { test } from './harness/fixtures';
import { connectRack, startRack } from './harness/rack';

async function logIn(code) {
  await code.terminal.run('', /Press Enter|login:/);
  await code.terminal.run('demo', /login:\s*$/);
  await code.terminal.run('demo', /Password:\s*$/);
}

test('consoles and shells open in terminals, and outlast a reboot', async ({ code }) => {
  const rack = await startRack();
  const { proxmox } = rack;
  await rack.addVm('theirs');
  await connectRack(code, rack);
  await code.setTheme('dark');
  proxmox.consoles.frameBytes = 7;

  await code.tree.pressInline('gitea, VM 104', 'Open Serial Console');
  await logIn(code);
  await code.terminal.run('cat /etc/os-release');
  await expect.poll(() => code.terminal.text()).toContain('PRETTY_NAME');
  await code.tree.row('gitea, VM 104').click({ button: 'right' });
  await code.page.getByRole('menuitem', { name: 'Tail cloud-init' }).waitFor();
  await code.screenshot('console dark');
  await code.page.keyboard.press('Escape');
  await code.terminal.run('echo żółw-€ | cat');
  await expect.poll(() => code.terminal.text()).toMatch(/^żółw-€\s*$/m);
  const [session] = proxmox.consoles.sessions;
  expect(session.sizes.at(-1).columns).toBeGreaterThan(80);

  await code.tree.chooseFromMenu('gitea, VM 104', 'Reboot Guest');
  await code.answerDialog('Reboot');
  await expect.poll(() => proxmox.consoles.sessions[1]?.isOpen).toBe(true);
  await code.terminal.run('', /Connected to .* again|login:/);
  await expect.poll(() => code.terminal.text()).toMatch(/login:\s*$/);
  await code.command('Terminal: Kill All Terminals');
  await expect.poll(() => proxmox.consoles.sessions.some(({ isOpen }) => isOpen)).toBe(false);

  await code.tree.pressInline('pihole, LXC 102', 'Open Serial Console');
  await code.terminal.run('', /Press Enter/);
  await expect.poll(() => code.terminal.text()).toMatch(/Press Enter[^]*pihole login:/);
  await code.command('Terminal: Kill All Terminals');
  await code.page.locator('.part.panel').waitFor({ state: 'hidden' });

  await code.tree.chooseFromMenu('theirs, VM 200', 'Open SSH Terminal');
  await code.terminal.run('exit', /admin@theirs/);
  await code.page.locator('.part.panel').waitFor({ state: 'hidden' });

  await code.tree.chooseFromMenu('windows-11, VM 105', 'Open Serial Console');
  await code.notifications.press('is not running', 'Start');
  await code.notifications.press('has no serial port', 'Add Serial Port');
  await code.notifications.press('gets serial0', 'Reboot');
  await code.answerDialog('Reboot');
  await expect.poll(() => proxmox.consoles.sessions.at(-1).request.path).toBe('/vms/105');

  proxmox.consoles.tokensWork = false;
  await code.tree.pressInline('pve2, online', 'Open Host Shell');
  await code.input.answer('Log in with a password to open the console', proxmox.login.username);
  await code.input.answer('Enter the password for', proxmox.login.password);
  await expect
    .poll(() => proxmox.consoles.sessions.at(-1).request)
    .toMatchObject({ path: '/nodes/pve2', user: proxmox.login.username });
});

test("a token's console goes over the connection's own SSH settings", async ({ code }) => {
  const rack = await startRack({ pve: 8 });
  await connectRack(code, rack, {
    'SSH key file': rack.env.SLIPWAY_HOST_KEY_FILE,
    'SSH known hosts file': rack.env.SLIPWAY_KNOWN_HOSTS,
    'SSH addresses of the hosts': rack.env.SLIPWAY_HOST_ADDRESSES,
  });
  await code.command('Proxmox: Open Serial Console');
  await code.input.pick('pihole');
  await expect.poll(() => code.terminal.text()).toMatch(/console\s+uses\s+SSH/);
  await logIn(code);
  await expect.poll(() => code.terminal.text()).toContain('demo@pihole');
});

test('Tail cloud-init follows the log, and ends with the cause of a failure', async ({ code }) => {
  const [log, result] = ['/var/log/cloud-init-output.log', '/var/lib/cloud/data/result.json'];
  const rack = await startRack();
  const { inside } = await rack.addVm('theirs');
  inside.files.remove(result);
  inside.files.put(log, 'Reading package lists...\n'.repeat(100));
  await connectRack(code, rack);

  await code.tree.chooseFromMenu('theirs, VM 200', 'Tail cloud-init');
  await code.editor.tab('cloud-init of theirs (200)').waitFor();
  inside.files.append(log, "Cloud-init v. 25.1.4 running 'modules:final' at Fri. Up 9 seconds.\n");
  await expect.poll(() => code.editor.text()).toContain("running 'modules:final'");
  inside.files.append(log, 'E: Unable to locate package nosuch\n');
  inside.files.append(log, '2026-12-25 log.py[WARNING]: Running module scripts-user (x) failed\n');
  inside.files.put(result, JSON.stringify({ v1: { errors: ["('scripts-user', Error())"] } }));
  await expect
    .poll(() => code.editor.text())
    .toMatch(/failed: cloud-init failed on theirs, in scripts-user[^]*\| E: Unable to locate/);
  const colourOf = (text) => code.page.locator('.view-line span span', { hasText: text }).last();
  const plainClass = await colourOf(/^Reading/).getAttribute('class');
  await expect.poll(() => colourOf('[slipway]').getAttribute('class')).not.toBe(plainClass);
  await code.screenshot('cloud-init failed');

  await code.page.locator('.editor-instance .view-lines').click();
  await code.page.keyboard.press('Control+Home');
  await expect.poll(() => code.editor.text()).toMatch(/\[slipway\] .*(SSH|guest agent)/);
});
