// One emulated VM: a real kernel finds the boot ISO on SCSI, and later boots without it.
import { expect, test } from 'vitest';
import { PREPARE_SCRIPT } from '../../src/machines/preparation';
import { powerOnVm } from './guests/vm';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const EXTRA_DISK = 'lsblk --noheadings --output FSTYPE,SIZE "$(findmnt -no SOURCE /srv/data)"';

let lab: Lab;
storyInLab(powerOnVm, (started) => (lab = started));

const outputOf = (line) => lab.outputOf(lab.machines()[0], line);

test('the VM sets itself up from the ISO on SCSI', async () => {
  await lab.useExample('k3s-minimal', {
    api: undefined,
    workers: undefined,
    controlPlane: { count: 1, extraDisks: [{ size: '2GiB', mount: '/srv/data' }] },
  });
  await lab.slipway('apply', '--yes');

  expect(JSON.parse(await outputOf('cloud-init status --format json'))).toMatchObject({
    detail: 'DataSourceNoCloud [seed=/dev/sr0]',
    errors: [],
  });
  expect(await outputOf('readlink -f /sys/block/sr0')).toMatch(/virtio\d+\/host\d+\/target/);
  expect(lab.machines()[0].config.scsi1).toBe('none,media=cdrom');
  expect(lab.bootIsos()).toEqual([]);
  expect(await outputOf('ls /sys/firmware')).not.toMatch(/^efi$/m);
});

test('its extra disk is formatted and mounted, and the script keeps its files', async () => {
  await outputOf(`echo kept >/srv/data/note; sh ${PREPARE_SCRIPT}`);
  expect(await outputOf(EXTRA_DISK)).toMatch(/^ext4 +2G$/);
  expect(await outputOf('grep -c /srv/data /etc/fstab')).toBe('1');
});

test('it reboots without the ISO, with the same name, address and host key', async () => {
  const [machine] = lab.machines();
  const bootId = await outputOf('cat /proc/sys/kernel/random/boot_id');
  // Here and below, ssh accepts only the host key that Slipway made for the first boot.
  await lab.reboot(machine);

  expect(await outputOf('cat /proc/sys/kernel/random/boot_id')).not.toBe(bootId);
  expect((await lab.ssh(machine, 'cat /dev/sr0')).stderr).toContain('No medium found');
  expect(await outputOf('hostname')).toBe('homelab-cp-1');
  expect(await outputOf('ip -brief -4 address show eth0')).toMatch(/ 192\.0\.2\.50\/24$/);
  expect(await outputOf('systemctl is-system-running')).toBe('running');
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
});

test('its extra disk is mounted again after the reboot', async () => {
  expect(await outputOf(EXTRA_DISK)).toMatch(/^ext4 +2G$/);
  expect(await outputOf('cat /srv/data/note')).toBe('kept');
});

test('its guest agent and serial console are there after the reboot', async () => {
  const [{ vmid }] = lab.machines();
  const agent = await lab.backend.agent(vmid);
  expect(String(await agent.readFile('/etc/hostname'))).toBe('homelab-cp-1\n');
  expect(lab.backend.guests.get(vmid).consoleLog).toContain('homelab-cp-1 login:');
});
