// One emulated VM with `firmware: uefi`. OVMF starts its kernel, since its disk has no boot loader.
import { expect, test } from 'vitest';
import { powerOnVm } from './guests/vm';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const VARIABLE = '/sys/firmware/efi/efivars/Note-5b1f0c1e-7a0d-4c57-9d53-3f6e2a8c4b10';
// A variable begins with its attributes: non-volatile, and readable before and after the boot.
const KEPT_NOTE = String.raw`\007\000\000\000kept`;

let lab: Lab;
storyInLab(powerOnVm, (started) => (lab = started));

const outputOf = (line) => lab.outputOf(lab.machines()[0], line);

test('the VM boots by UEFI and sets itself up from the ISO', async () => {
  await lab.useExample('k3s-minimal', {
    api: undefined,
    workers: undefined,
    controlPlane: { count: 1, firmware: 'uefi' },
  });
  await lab.slipway('apply', '--yes');

  expect(await outputOf('cat /sys/firmware/efi/fw_platform_size')).toBe('64');
  expect(await outputOf('dmesg')).toMatch(/efi: EFI v[\d.]+ by .*EDK II/);
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('its EFI disk keeps a variable while the VM is off', async () => {
  await outputOf(`printf '${KEPT_NOTE}' >${VARIABLE}`);
  await lab.reboot(lab.machines()[0]);

  expect(await outputOf(`tail -c 4 ${VARIABLE}`)).toBe('kept');
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
});
