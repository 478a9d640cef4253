import { expect } from 'vitest';
import { attempt } from '../real/lab/programs';
import { test } from './harness/fixtures';
import { refresh, startRack } from './harness/rack';
import { addConnection } from './harness/steps';

const WATCH_FOR_WELCOME = `if (window === top) {
  let sawWelcome = false;
  const observer = new MutationObserver(() => {
    sawWelcome ||= !!document.querySelector('.part.sidebar')?.textContent.includes('Try the Demo');
  });
  observer.observe(document, { childList: true, subtree: true });
  window.stopWatching = () => (observer.disconnect(), { sawWelcome });
}`;

test('Add Connection pins the certificate, tests the token and keeps it secret', async ({
  code,
  proxmox,
}) => {
  const { PROXMOX_VE_ENDPOINT, PROXMOX_VE_API_TOKEN, PROXMOX_VE_FINGERPRINT } = proxmox.env;
  const [tokenId, secret] = PROXMOX_VE_API_TOKEN.split('=');
  const requestsBefore = proxmox.requests.length;
  await code.tree.show();
  const add = code.tree.sidebar.locator('.welcome-view').getByRole('button', { name: 'Add Conn' });
  await add.waitFor();
  await code.screenshot('welcome');
  await add.click();

  await code.input.answer('Enter the address of a Proxmox host', 'https://127.0.0.2');
  await code.input.answer('Use https://127.0.0.2:8006, unless', '127.0.0.2:1');
  await code.input.answer('connection was refused', ` ${PROXMOX_VE_ENDPOINT}/#v1:0:=qemu%2F100 `);
  await code.page.locator('.monaco-dialog-box').waitFor();
  await code.screenshot('fingerprint');
  expect(proxmox.requests.length).toBe(requestsBefore);
  expect((await code.answerDialog('Trust')).replaceAll('\n', '')).toContain(PROXMOX_VE_FINGERPRINT);

  await code.input.pick('API token');
  await code.input.waitFor('Enter the token ID');
  const box = code.input.widget.locator('.quick-input-box input');
  expect(await box.getAttribute('type')).toBe('password');
  for (const [text, type] of [
    [tokenId, 'text'],
    [PROXMOX_VE_API_TOKEN, 'password'],
  ]) {
    await box.fill(text);
    await expect.poll(() => box.getAttribute('type')).toBe(type);
  }
  await code.input.answer('Enter the token ID', tokenId);
  await code.input.answer(`Enter the secret of ${tokenId}`, 'not-the-secret');
  await code.input.answer(/did not accept|refused|rejected/, secret);
  await code.input.answer('Connected to Proxmox VE 9', 'demo (Simulated)');
  await code.input.answer('is already in use', 'rack');

  const guests = [
    'home-assistant, VM 100, running',
    'jellyfin, LXC 103, running',
    'windows-11, VM 105, stopped',
    'ubuntu-24.04-cloud, VM 9000, template',
  ];
  await expect.poll(() => code.tree.rows()).toEqual(expect.arrayContaining(guests));

  await code.page.addInitScript(WATCH_FOR_WELCOME);
  await code.reload();
  await code.tree.show();
  await expect.poll(() => code.tree.rows()).toEqual(expect.arrayContaining(guests));
  expect(await code.page.evaluate('window.stopWatching()')).toEqual({ sawWelcome: false });
  const filesWith = async (text) =>
    (await attempt(['grep', '-rlF', text, code.server.home])).stdout;
  expect(await filesWith('workbench.startupEditor')).toContain('settings.json');
  expect(await filesWith(secret)).toBe('');
});

test('a password and a code lead to a token with few privileges', async ({ code }) => {
  const { proxmox } = await startRack();
  const grants = [{ role: 'Administrator' }];
  const { username, password } = proxmox.addUser('ada@pve', { totp: true, grants });
  await code.command('Proxmox: Add Connection');
  await code.input.answer('Enter the address of a Proxmox host', proxmox.env.PROXMOX_VE_ENDPOINT);
  await code.answerDialog('Trust');
  await code.input.pick('User and password');
  await code.input.answer('including the realm', 'ada');
  await code.input.answer('Enter name@pam', username);
  await code.input.answer('Enter the password for', password);
  await code.input.answer('authenticator app', '12');
  await code.input.answer('6 to 8 digits', proxmox.totpCode(username));
  await code.input.answer('Enter a name for this connection', 'rack');
  await code.tree.row('nas, VM 101, running').waitFor();

  await code.input.pick('Show the pveum commands');
  await code.input.widget.getByRole('button', { name: 'OK', exact: true }).click();
  await expect.poll(() => code.editor.text()).toMatch(/VE 9 host[^]*pveum role add Slipway/);

  await code.tree.chooseFromMenu(/^rack,/, 'Create API Token');
  await code.input.widget.getByRole('button', { name: 'OK', exact: true }).click();
  expect(await code.notifications.read('now uses the token')).toContain('slipway2@pve!slipway');
  await refresh(code);
  await expect.poll(() => proxmox.requests.at(-1).caller).toBe('slipway2@pve!slipway');
  await code.tree.row('nas, VM 101, running').waitFor();
});

test('another host stands in, but a changed certificate is sent nothing', async ({ code }) => {
  const { proxmox } = await startRack({ listenOnEveryHost: true });
  await addConnection(code, proxmox, 'rack');
  await code.tree.row('pve1, online').waitFor();
  await proxmox.setHostOnline('pve1', false);
  await refresh(code);
  await code.tree.row(/^rack, through pve[23]/).waitFor();
  await code.tree.row('pve1, offline').waitFor();
  await code.screenshot('failover');

  await proxmox.setHostOnline('pve2', false);
  await proxmox.setHostOnline('pve3', false);
  await refresh(code);
  await code.tree.row('could not use any other host of that Proxmox cluster').waitFor();
  await code.tree.row('pve2, last seen online').waitFor();
  await code.screenshot('unreachable');

  await code.tree.show('Explorer');
  await proxmox.setHostOnline('pve1', true);
  const fingerprint = await proxmox.replaceCertificate('pve1');
  const requestsBefore = proxmox.requests.length;
  await refresh(code);
  expect(await code.notifications.read('stopped using rack')).toContain('nothing was sent');
  await code.tree.show();
  await code.tree.row('The certificate has changed').waitFor();
  await code.screenshot('changed certificate');
  await code.notifications.endBurst();
  await code.command('Proxmox: Start Guest');
  await code.page.locator('.notification-toast:has(.codicon-error)').waitFor();
  await code.tree.row('The certificate has changed').click();
  await code.page.locator('.monaco-dialog-box').waitFor();
  expect(proxmox.requests.length).toBe(requestsBefore);

  const question = await code.answerDialog('Trust the New Certificate');
  expect(question.replaceAll('\n', '')).toContain(fingerprint);
  await code.tree.row('pve1, online').waitFor();
});

test('missing privileges are named, and Log In repairs them', async ({ code, proxmox }) => {
  await addConnection(code, proxmox, 'rack', proxmox.tokenWith());
  await code.tree.row('Missing privileges: Sys.Audit, VM.Audit, Datastore.Audit').waitFor();
  await code.screenshot('no privileges');
  await code.tree.chooseFromMenu(/^rack,/, 'Log In');
  await code.input.pick('API token');
  await code.input.answer('Enter the token ID', proxmox.env.PROXMOX_VE_API_TOKEN);
  await code.tree.row('nas, VM 101, running').waitFor();
  expect((await code.tree.rows()).join()).not.toContain('Missing');
});

test('the tree polls only while it is visible, and shows names as text', async ({
  openWindow,
  proxmox,
}) => {
  const code = await openWindow({ settings: { 'slipway.inventory.refreshSeconds': 2 } });
  await addConnection(code, proxmox, 'rack');
  proxmox.addGuest({ vmid: 900, name: '$(bug)guest' });
  await expect.poll(() => code.tree.rows()).toContain('$(bug)guest, VM 900, running');
  expect(await code.tree.row('$(bug)guest').locator('.codicon-bug').count()).toBe(0);

  // The wait below proves something only if polls are this frequent.
  const polls = () => proxmox.requests.filter(({ path }) => path.endsWith('/resources')).length;
  await expect.poll(polls, { timeout: 15_000 }).toBeGreaterThanOrEqual(polls() + 2);

  await code.tree.show('Explorer');
  await code.page.waitForTimeout(1000);
  const requestsWhenHidden = proxmox.requests.length;
  await proxmox.setHostOnline('pve3', false);
  await code.page.waitForTimeout(4500);
  expect(proxmox.requests.length).toBe(requestsWhenHidden);

  await code.tree.show();
  await expect.poll(() => code.tree.rows()).toContain('pve3, offline');
  await code.screenshot('host offline');
  await proxmox.setHostOnline('pve3', true);
  proxmox.state.guests.delete(900);
});
