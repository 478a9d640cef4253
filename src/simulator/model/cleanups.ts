import type { Clock } from '../clock';
import type { Datacenter } from './datacenter';
import { isRunning, type Guest } from './guest';
import type { Hypervisor } from './hypervisor';
import { holding, shortestWaitMs } from './locks';
import { powerAsRoot } from './rootTasks';

/** `qm cleanup`, which qmeventd runs a moment after a VM's process has ended. */
export class Cleanups {
  /** Real milliseconds until it runs, at any time scale. Absent: the modelled delay. */
  delayMs?: number;
  /** The VMIDs whose config lock it held because they were running again. */
  readonly stalled: number[] = [];

  constructor(
    private readonly datacenter: Datacenter,
    private readonly hypervisor: Hypervisor,
    private readonly clock: Clock,
  ) {
    hypervisor.onOwnPowerOff = (guest): void => this.schedule(guest, { reboot: false });
  }

  /** A reboot's own task ends when the VM is off. It is the cleanup that starts it again. */
  schedule(guest: Guest, { reboot }: { reboot: boolean }): void {
    if (guest.kind !== 'qemu') return;
    // Nobody waits for a cleanup. If it cannot get the lock, only the host's journal says so.
    this.run(guest, reboot).catch(() => undefined);
  }

  private async run(guest: Guest, reboot: boolean): Promise<void> {
    await this.clock.wait('cleanupDelay', this.delayMs);
    await holding(this.datacenter.lockConfig(guest, 'cleanupLockWait'), async () => {
      if (this.datacenter.guests.get(guest.vmid) !== guest) return;
      if (isRunning(guest)) await this.waitForExit(guest);
      else if (reboot) powerAsRoot(this.datacenter, this.hypervisor, guest, 'start');
    });
  }

  /** From qemu-server 9.1.13 it takes the new process for the old one, and waits for its end. */
  private async waitForExit(guest: Guest): Promise<void> {
    if (this.datacenter.pve === 8) return;
    this.stalled.push(guest.vmid);
    // At any time scale it outlasts a call that waits for the lock.
    const waitMs = Math.max(this.clock.milliseconds('cleanupStall'), 1.5 * shortestWaitMs);
    await this.clock.wait('cleanupStall', waitMs);
  }
}
