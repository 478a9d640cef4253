import { talosImageAt } from '../../imageFactory';
import { coreOsPlatformAt } from '../../okdReleases';
import { agentUnit } from './agent';
import { finishCloudInit, startCloudInit } from './cloudInit/stages';
import { setUpContainer } from './container';
import { mountAll } from './disks';
import { ensureMachineId, mountVolatileFolders } from './kernel';
import { applyNetplan } from './netplan';
import { bootCoreOs } from './okd/boot';
import { installForeignCluster } from './preinstalled/clusters';
import { isPreinstalled, preinstall } from './preinstalled/disk';
import { isClone, leaveTemplateTraces } from './preinstalled/template';
import { execute } from './shell/execute';
import { linesOf, ProgramError, spend } from './shell/process';
import { noLoginFile } from './sshd';
import type { System } from './system';
import { bootTalos } from './talos/boot';
import { runGetty } from './terminal/login';

/** Boots a guest. A damaged disk stops only this guest, and does not crash the simulator. */
export async function boot(system: System): Promise<void> {
  const { guest } = system;
  system.isCatchingUp = !guest.hasBooted && isPreinstalled(guest.hardware);
  try {
    if (system.isCatchingUp) preinstall(system);
    else if (!guest.hasBooted && isClone(guest.hardware)) leaveTemplateTraces(system);
    guest.hasBooted = true;
    await startUp(system);
    if (system.isCatchingUp) await installForeignCluster(system);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    system.console.print(`[FAILED] ${error.message}\nYou are in emergency mode.\n`);
  }
  system.isCatchingUp = false;
}

/** The console message of a guest whose boot fails before systemd starts. */
function earlyFailure({ guest }: System): string | undefined {
  const { config, diskSource } = guest.hardware;
  if (isPreinstalled(guest.hardware)) return undefined;
  const builtFor = /arm64|aarch64/.test(diskSource ?? '') ? 'arm64' : 'amd64';
  const fits = builtFor === guest.architecture;
  if (guest.isContainer) return fits ? undefined : 'Failed to exec "/sbin/init": Exec format error';
  const hasFirmware = guest.architecture === 'amd64' || config.bios === 'ovmf';
  if (!diskSource || !fits || !hasFirmware) return 'No bootable device.';
  const hasSerialPort = Object.keys(config).some((key) => /^serial\d$/.test(key));
  return hasSerialPort || talosImageAt(diskSource)
    ? undefined
    : 'Kernel panic - not syncing: Attempted to kill init!';
}

async function startUp(system: System): Promise<void> {
  const { guest, console } = system;
  mountVolatileFolders(system);
  const failure = earlyFailure(system);
  if (failure) return console.print(`${failure}\n`);
  const talos = guest.talosImage ?? talosImageAt(guest.hardware.diskSource ?? '');
  if (talos) return bootTalos(system, talos);
  const platform = coreOsPlatformAt(guest.hardware.diskSource);
  if (platform) return bootCoreOs(system, platform);

  const process = system.process();
  if (!guest.isContainer) console.print(kernelMessages(system));
  console.print(`\nWelcome to ${guest.os.name}!\n\n`);
  if (guest.isContainer) setUpContainer(system);
  await spend(process, guest.isContainer ? 'containerBoot' : 'guestBoot');
  ensureMachineId(system.files);
  await applyKernelSettings(system);
  mountAll(system);
  reachTarget(system, 'sysinit', 'System Initialization');

  system.files.put(
    noLoginFile,
    'System is booting up. Unprivileged users are not permitted to log in yet.\n',
  );
  const cloudInit = guest.isContainer ? undefined : startCloudInit(system);
  if (!cloudInit && !guest.isContainer) applyNetplan(system);
  reachTarget(system, 'network-online', 'Network is Online');
  await startServices(system);
  if (cloudInit?.isFirstBoot) await spend(process, 'cloudInit');
  system.files.remove(noLoginFile);

  reachTarget(system, 'multi-user', 'Multi-User System');
  void runGetty(system, console.attach(), guest.isContainer ? 'tty1' : 'ttyS0');
  if (!cloudInit) return;
  await finishCloudInit(system, cloudInit);
  reachTarget(system, 'cloud-init', 'Cloud-init target');
}

function kernelMessages({ guest }: System): string {
  return (
    `[    0.000000] Linux version ${guest.kernelRelease}\n` +
    '[    0.000000] Command line: root=/dev/sda1 ro console=tty0 console=ttyS0,115200\n' +
    `[    0.214306] smp: Brought up 1 node, ${guest.cpus} CPUs\n` +
    '[    1.402117] EXT4-fs (sda1): mounted filesystem with ordered data mode.\n'
  );
}

function reachTarget({ console }: System, name: string, description: string): void {
  console.print(`[  OK  ] Reached target ${name}.target - ${description}.\n`);
}

async function applyKernelSettings(system: System): Promise<void> {
  const { files } = system;
  const modules = files.list('/etc/modules-load.d').flatMap((file) => linesOf(files.read(file)));
  for (const module of modules) await execute(['modprobe', module], system.process());
  for (const file of files.list('/etc/sysctl.d')) {
    await execute(['sysctl', '-p', file], system.process());
  }
}

function startServices({ systemd, guest, console }: System): Promise<void> {
  void systemd.start('ssh.service');
  console.print('[  OK  ] Started ssh.service - OpenBSD Secure Shell server.\n');
  // A udev rule starts the agent when its device appears.
  if (guest.hasAgentDevice && systemd.fileOf(agentUnit)) void systemd.start(agentUnit);
  return systemd.startEnabled();
}
