/** Boots Talos, which has no shell, SSH or systemd, and is driven only by its machine config. */
import { setTimeout } from 'node:timers/promises';
import type { TalosImage } from '../../../imageFactory';
import { propertiesOf } from '../documents';
import type { Guest } from '../guest';
import { readIso } from '../iso';
import { ProgramError, spend, stopIfKilled } from '../shell/process';
import type { System } from '../system';
import { readMachineConfig, type MachineConfig } from './config';
import { linksOf } from './links';
import { TalosNode } from './node';

const kernel = '6.18.9-talos';
const rebootIntervalMs = 1000;

function logKernel(system: System, message: string): void {
  system.kernelLog.push({ at: new Date(), message });
  system.console.print(`[${system.uptimeSeconds.toFixed(6).padStart(12)}] ${message}\n`);
}

function hasOldCpu({ architecture, hardware }: Guest): boolean {
  const [model = ''] = (hardware.config.cpu ?? 'kvm64').split(',');
  const type = propertiesOf(hardware.config.cpu).cputype ?? model;
  return architecture === 'amd64' && /^(kvm|qemu)(32|64)$/.test(type);
}

async function rebootForEver(system: System): Promise<never> {
  const process = system.process();
  for (;;) {
    system.console.print(
      'This program can only be run on AMD64 processors with v2 microarchitecture support.\n',
    );
    logKernel(system, 'Kernel panic - not syncing: Attempted to kill init!');
    await setTimeout(rebootIntervalMs, undefined, { ref: false });
    await stopIfKilled(process);
  }
}

/** The first valid config is stored, and the drive is never read again. */
function loadConfig(guest: Guest): MachineConfig | undefined {
  if (guest.talosConfig) return guest.talosConfig;
  const images = guest.hardware.cdroms.map(({ bytes }) => readIso(bytes));
  const seed = images.find((image) => image?.label.toLowerCase() === 'cidata');
  const text = seed?.files.get('user-data')?.toString();
  if (text && !text.startsWith('#cloud-config')) guest.talosConfig = readMachineConfig(text);
  return guest.talosConfig;
}

export async function bootTalos(system: System, image: TalosImage): Promise<void> {
  const { guest } = system;
  const log = (message: string): void => logKernel(system, `[talos] ${message}`);
  logKernel(system, `Linux version ${kernel}`);
  logKernel(system, 'Command line: talos.platform=nocloud console=ttyS0 net.ifnames=0');
  if (hasOldCpu(guest)) return rebootForEver(system);
  log(`[initramfs] booting Talos ${image.version}`);
  await spend(system.process(), 'guestBoot');

  let config: MachineConfig | undefined;
  try {
    config = loadConfig(guest);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    return log(`failed to validate config acquired via platform nocloud: ${error.message}`);
  }
  system.links = linksOf(system, config);
  if (!config) return log('entering maintenance service');

  log(`machine config loaded successfully; assigned address ${system.addresses.join(' ')}`);
  system.runsTalosAgent =
    guest.hasAgentDevice && image.extensions.includes('siderolabs/qemu-guest-agent');
  await new TalosNode(system, config, { version: image.version, kernel }, log).start();
}
