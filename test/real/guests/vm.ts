import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cdrom, GuestHardware } from '../../../src/simulator/guests/backend';
import { propertiesOf } from '../../../src/simulator/guests/scripted/documents';
import { folderOf } from '../lab/cache';
import { run } from '../lab/programs';
import { BRIDGE } from '../lab/sandbox';
import type { PowerOn } from './machine';
import { ask } from './qemuProtocol';

const OVMF = '/usr/share/OVMF';
const CPU_MODELS = {
  'x86-64-v2-AES': 'qemu64,+aes,+popcnt,+pni,+sse4.1,+sse4.2,+ssse3',
};

function driveSlots({ config }: GuestHardware): string[] {
  return Object.keys(config).filter((key) => config[key].includes('media=cdrom'));
}

async function saveDisc(folder: string, cdrom: Cdrom): Promise<string> {
  const file = join(folder, `${cdrom.slot}.iso`);
  await writeFile(file, cdrom.bytes);
  return file;
}

/** As in Proxmox, each slot has a controller of its own, and the drive's ID names it in the guest. */
function scsiDrive(slot: string, device: 'scsi-hd' | 'scsi-cd', options: string): string[][] {
  const lun = /^scsi(\d+)$/.exec(slot)?.[1];
  if (!lun) throw new Error(`The lab's VMs have SCSI drives only, and ${slot} is not one.`);
  return [
    ['-device', `virtio-scsi-pci,id=${slot}-bus`],
    ['-drive', `if=none,id=drive-${slot},${options}`],
    ['-device', `${device},id=${slot},bus=${slot}-bus.0,scsi-id=0,lun=${lun},drive=drive-${slot}`],
  ];
}

async function blankDisks({ config }: GuestHardware, folder: string): Promise<string[][]> {
  const options: string[][] = [];
  for (const [slot, drive] of Object.entries(config)) {
    if (!/^scsi[1-9]\d*$/.test(slot) || drive.includes('media=cdrom')) continue;
    const file = join(folder, `${slot}.qcow2`);
    const { size } = propertiesOf(drive);
    if (!existsSync(file)) await run(['qemu-img', 'create', '-f', 'qcow2', file, size]);
    options.push(...scsiDrive(slot, 'scsi-hd', `file=${file},cache=unsafe`));
  }
  return options;
}

async function drives(hardware: GuestHardware, folder: string): Promise<string[][]> {
  const disk = join(folder, 'disk.qcow2');
  if (!existsSync(disk)) {
    const image = join(folderOf('vm'), 'disk.raw');
    await run(['qemu-img', 'create', '-f', 'qcow2', '-F', 'raw', '-b', image, disk]);
  }
  const options = scsiDrive('scsi0', 'scsi-hd', `file=${disk},cache=unsafe`);
  for (const slot of driveSlots(hardware)) {
    const cdrom = hardware.cdroms.find((one) => one.slot === slot);
    const disc = cdrom ? `,format=raw,file=${await saveDisc(folder, cdrom)}` : '';
    options.push(...scsiDrive(slot, 'scsi-cd', `media=cdrom${disc}`));
  }
  return options;
}

/** As in Proxmox, `efitype` picks the firmware, and the EFI disk starts as a copy of its variables. */
async function firmware({ config }: GuestHardware, folder: string): Promise<string[][]> {
  if (config.bios !== 'ovmf') return [];
  if (!config.efidisk0) throw new Error("The lab's VMs need an EFI disk to run OVMF.");
  const { efitype, 'pre-enrolled-keys': hasKeys } = propertiesOf(config.efidisk0);
  const variant = `${efitype === '4m' ? '_4M' : ''}${hasKeys === '1' ? '.ms' : ''}.fd`;
  const variables = join(folder, 'efidisk0.raw');
  if (!existsSync(variables)) await copyFile(`${OVMF}/OVMF_VARS${variant}`, variables);
  return [
    ['-drive', `if=pflash,unit=0,format=raw,readonly=on,file=${OVMF}/OVMF_CODE${variant}`],
    ['-drive', `if=pflash,unit=1,format=raw,file=${variables}`],
  ];
}

/** Boots the guest root with Debian's kernel under QEMU's emulator, as the VM's config says. */
export const powerOnVm: PowerOn = async (hardware, { disk, sockets }) => {
  const { config, cards, vmid } = hardware;
  const image = folderOf('vm');
  const monitor = join(sockets, 'monitor');
  const taps = cards.map((_card, index) => `g${vmid}p${index}`);
  const options = [
    ['-nodefaults', '-display', 'none', '-accel', 'tcg', '-machine', config.machine ?? 'pc'],
    ['-cpu', CPU_MODELS[config.cpu] ?? 'max', '-smp', config.cores ?? '1', '-m', config.memory],
    ['-kernel', join(image, 'vmlinuz'), '-initrd', join(image, 'initrd')],
    ['-append', 'root=LABEL=root rw console=ttyS0'],
    ['-qmp', `unix:${monitor},server=on,wait=off`],
    ...(await firmware(hardware, disk)),
    ...(await drives(hardware, disk)),
    ...(await blankDisks(hardware, disk)),
  ];
  if (config.serial0) options.push(['-serial', 'stdio']);
  if (config.agent) {
    options.push(
      ['-chardev', `socket,id=agent,path=${sockets}/agent,server=on,wait=off`],
      ['-device', 'virtio-serial'],
      ['-device', 'virtserialport,chardev=agent,name=org.qemu.guest_agent.0'],
    );
  }
  for (const [index, tap] of taps.entries()) {
    await run(['ip', 'tuntap', 'add', tap, 'mode', 'tap']);
    await run(['ip', 'link', 'set', tap, 'up', 'master', BRIDGE]);
    options.push(
      ['-netdev', `tap,id=${tap},ifname=${tap},script=no,downscript=no`],
      [
        '-device',
        `virtio-net-pci,netdev=${tap},mac=${cards[index].mac},addr=${(18 + index).toString(16)}`,
      ],
    );
  }

  const qemu = spawn('qemu-system-x86_64', options.flat());
  const command = (execute: string, values?: Record<string, unknown>) =>
    ask<void>(monitor, [{ execute: 'qmp_capabilities' }, { execute, arguments: values }]);

  return {
    process: qemu,
    ended: once(qemu, 'close').then(async () => {
      for (const tap of taps) await run(['ip', 'link', 'delete', tap]);
      return false;
    }),
    pressPowerButton: () => command('system_powerdown'),
    cutPower: () => void qemu.kill('SIGKILL'),
    async changeMedia(cdroms) {
      for (const id of driveSlots(hardware)) await command('eject', { id, force: true });
      for (const cdrom of cdroms) {
        const filename = await saveDisc(disk, cdrom);
        await command('blockdev-change-medium', { id: cdrom.slot, filename, format: 'raw' });
      }
    },
  };
};
