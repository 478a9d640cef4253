import { boot } from './boot';
import type { SerialConsole } from './console';
import type { Guest } from './guest';
import { spend } from './shell/process';
import { System, type World } from './system';

export function powerOn(guest: Guest, world: World, console?: SerialConsole): System {
  const system = new System(guest, world, console);
  guest.system = system;
  system.booted = boot(system);
  return system;
}

export function powerOff(guest: Guest | undefined): void {
  if (!guest) return;
  guest.system?.powerOff();
  guest.system = undefined;
}

export function announceShutdown({ console, guest }: System, how: 'Power Off' | 'Reboot'): void {
  const target = how === 'Reboot' ? 'reboot' : 'poweroff';
  console.print(
    '\n[  OK  ] Stopped target multi-user.target - Multi-User System.\n' +
      '[  OK  ] Stopped ssh.service - OpenBSD Secure Shell server.\n' +
      `[  OK  ] Reached target ${target}.target - System ${how}.\n`,
  );
  if (guest.isContainer) return;
  console.print(`reboot: ${how === 'Reboot' ? 'Restarting system' : 'Power down'}\n`);
}

/** A reboot from inside the guest. QEMU keeps running, so a VM's console stays connected. */
export async function reboot(system: System): Promise<void> {
  const { guest, world } = system;
  await spend(system.process(), 'shutdown');
  announceShutdown(system, 'Reboot');
  if (guest.isContainer) system.powerOff();
  else system.halt();
  powerOn(guest, world, guest.isContainer ? undefined : system.console);
}
