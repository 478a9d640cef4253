import { expect } from 'vitest';
import { test } from './harness/fixtures';
import { refresh, startRack } from './harness/rack';
import { addConnection } from './harness/steps';

test('guests are stopped, started, snapshotted and moved from the tree', async ({ code }) => {
  const { proxmox } = await startRack();
  const writes = () => proxmox.requests.filter(({ method }) => method !== 'GET');
  await addConnection(code, proxmox, 'rack');
  await code.tree.row('nas, VM 101').getByText('192.0.2.21').waitFor();

  const selectTwo = async () => {
    await code.tree.row('gitea, VM 104').click();
    await code.tree.row('pihole, LXC 102').click({ modifiers: ['Control'] });
  };
  await selectTwo();
  await code.tree.chooseFromMenu('gitea, VM 104', 'Stop Guest');
  expect(await code.answerDialog('Cancel')).toMatch(/Stop 2 guests\?[^]*gitea \(104\)[^]*pihole/);
  expect(writes()).toEqual([]);

  await code.tree.chooseFromMenu('gitea, VM 104', 'Take Snapshot');
  await code.input.answer('Enter a name for the snapshot', 'two words');
  await code.input.answer('must start with a letter', 'before');
  await code.input.pick('Disks only');
  await code.notifications.read('Took the snapshot before of 2 guests');
  await code.tree.chooseFromMenu('gitea, VM 104', 'Shut Down Guest');
  await code.answerDialog('Shut Down');
  await code.tree.row('gitea, VM 104, stopped').waitFor();
  await code.tree.row('pihole, LXC 102, stopped').waitFor();
  expect(await code.tree.inventory.locator('[aria-selected=true]').count()).toBe(2);

  // The palette ticks the selected guests.
  await code.command('Proxmox: Start Guest');
  await code.input.widget.getByRole('button', { name: 'OK', exact: true }).click();
  await code.tree.row('gitea, VM 104, running').waitFor();
  await code.tree.row('pihole, LXC 102, running').waitFor();
  await code.tree.row('windows-11, VM 105, stopped').waitFor();

  await code.tree.row('gitea, VM 104').click();
  await code.tree.chooseFromMenu('gitea, VM 104', 'Roll Back to Snapshot');
  await code.input.pick('before');
  await code.answerDialog('Roll Back');
  await code.notifications.read('Rolled gitea (104) back to before');
  await code.tree.chooseFromMenu('gitea, VM 104', 'View Recent Tasks');
  await code.input.pick('qmrollback 104');
  await expect.poll(() => code.editor.text()).toContain('TASK OK');

  await code.tree.chooseFromMenu('gitea, VM 104', 'Migrate Guest');
  await code.notifications.press('cannot migrate its snapshots on local', 'Delete Snapshots');
  await code.input.pick('before');
  await code.input.widget.getByRole('button', { name: 'OK', exact: true }).click();
  await code.answerDialog('Delete');
  await code.notifications.read('Deleted the snapshot before of gitea');

  // This range has hosts, folders, and running, paused and stopped guests.
  proxmox.state.guests.get(104).pause = 'io-error';
  proxmox.refreshResourceList();
  await refresh(code);
  await code.tree.row('gitea, VM 104, io-error').click();
  await code.tree.row('windows-11, VM 105').click({ modifiers: ['Shift'] });
  await code.tree.chooseFromMenu('windows-11, VM 105', 'Shut Down Guest');
  expect(await code.answerDialog('Cancel')).toContain('Shut Down pihole (102)?');
  expect(await code.tree.inventory.locator('[aria-selected=true]').count()).toBe(5);
  await code.tree.chooseFromMenu('pve3, online', 'Resume Guest');
  await code.tree.row('gitea, VM 104, running').waitFor();

  await code.tree.row('home-assistant, VM 100').click();
  await code.tree.chooseFromMenu('home-assistant, VM 100', 'Migrate Guest');
  await code.input.pick('pve3');
  await code.answerDialog('Migrate');
  await code.notifications.read('Moved home-assistant (100) to pve3');
  expect(proxmox.state.guests.get(100).host).toBe('pve3');

  proxmox.changeGuest(101, { lock: 'backup' });
  await refresh(code);
  await code.tree.chooseFromMenu('nas, VM 101, locked (backup)', 'Reboot Guest');
  await code.answerDialog('Reboot');
  expect(await code.notifications.read('Rebooting nas (101) failed')).toContain('backup');

  await code.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await code.tree.chooseFromMenu('jellyfin, LXC 103', 'Copy Address');
  await code.notifications.read('Copied 192.0.2.23');
  expect(await code.page.evaluate('navigator.clipboard.readText()')).toBe('192.0.2.23');
  await code.tree.chooseFromMenu('jellyfin, LXC 103', 'Open in Web UI');
  const webUi = `${proxmox.env.PROXMOX_VE_ENDPOINT}/#v1:0:=lxc/103`;
  expect(await code.answerDialog('Cancel')).toContain(webUi);
});

test('guests are grouped and filtered, and their text stays text', async ({ code }) => {
  const { proxmox } = await startRack();
  const name = '[a](command:slipway.showLog)<b>$(bug)';
  const tags = '[t](command:slipway.showLog);<i>$(zap)';
  const description = '<img src=x> **bold** [n](command:slipway.showLog)';
  proxmox.addGuest({ vmid: 900, name, config: { tags, description } });
  await addConnection(code, proxmox, 'rack');
  const rendered = () => {
    const markup = 'a[href^=command], a[data-href^=command], b, i, img, .codicon-bug, .codicon-zap';
    const parts = '.monaco-list-row, .monaco-hover, .monaco-dialog-box, .notification-toast, .tab';
    return code.page.locator(parts).locator(markup).count();
  };

  const tooltip = await code.tree.tooltipOf(`${name}, VM 900`);
  expect(tooltip).toContain('VM 900 on pve1');
  expect(tooltip).toContain('[t](command:slipway');
  expect(await rendered()).toBe(0);
  await code.screenshot('markup as text');
  await code.tree.chooseFromMenu(name, 'Take Snapshot');
  await code.input.answer('Enter a name for the snapshot', 'plain');
  await code.input.pick('Disks only');
  expect(await code.notifications.read('Took the snapshot')).toContain(name);
  await code.tree.chooseFromMenu(name, 'View Config');
  await expect.poll(() => code.editor.text()).toContain(description);
  await code.tree.chooseFromMenu(name, 'Stop Guest');
  await code.page.locator('.monaco-dialog-box').waitFor();
  expect(await rendered()).toBe(0);
  await code.answerDialog('Cancel');

  await code.tree.row('Storages').click();
  await code.tree.row(/^local-zfs, \d+% of/).waitFor();
  await refresh(code);
  await code.command('Proxmox: Group Guests');
  await code.input.pick('Tag');
  await code.tree.row('<i>$(zap), 1 guest').waitFor();
  expect(await rendered()).toBe(0);
  await code.command('Proxmox: Filter Guests');
  await code.input.answer('Filter by name', 'LXC network');
  await expect
    .poll(async () => (await code.tree.rows()).slice(1))
    .toEqual([
      ...['dns, 1 guest', 'pihole, LXC 102, running'],
      ...['network, 2 guests', 'pihole, LXC 102, running', 'unifi, LXC 106, stopped'],
    ]);
  await code.screenshot('filtered');
  await code.command('Proxmox: Clear Guest Filter');
  await code.command('Proxmox: Group Guests');
  await code.input.pick('Host');
  await code.tree.row('pve1, online').waitFor();
});
