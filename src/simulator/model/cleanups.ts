import type { Clock } from '../clock';
import type { Datacenter } from './datacenter';
import { isRunning, type Guest } from './guest';
import type { Hypervisor } from './hypervisor';
import { holding, shortestWaitMs } from './locks';
import { powerAsRoot } from './rootTasks';

/** `qm cleanup`, which qmeventd runs a moment after a VM's process has ended. */
export class Cleanups {
  /** The delay in real milliseconds, at any time scale. Default: the modelled delay. */
  delayMs?: number;
  /** The VMIDs whose config lock the cleanup held because the VM was running again. */
  readonly stalled: number[] = [];

  constructor(
    private readonly datacenter: Datacenter,
    private readonly hypervisor: Hypervisor,
    private readonly clock: Clock,
  ) {
    hypervisor.onOwnPowerOff = (guest): void => this.schedule(guest, { reboot: false });
  }

  /** A reboot task ends when the VM is off. The cleanup then starts the VM again. */
  schedule(guest: Guest, { reboot }: { reboot: boolean }): void {
    if (guest.kind !== 'qemu') return;
    // Nothing waits for a cleanup. Proxmox reports a lock failure only in the host's journal.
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

  /** Since qemu-server 9.1.13, cleanup mistakes the new process for the old, and waits for it. */
  private async waitForExit(guest: Guest): Promise<void> {
    if (this.datacenter.pve === 8) return;
    this.stalled.push(guest.vmid);
    // At any time scale, the stall must be longer than a call's timeout for the lock.
    const waitMs = Math.max(this.clock.milliseconds('cleanupStall'), 1.5 * shortestWaitMs);
    await this.clock.wait('cleanupStall', waitMs);
  }
}
