import type { Clock } from '../clock';
import type { Datacenter } from './datacenter';
import { isRunning, type Guest } from './guest';
import { haIdOf, haStateOf, isHaManaged } from './guestJobs';
import type { Hypervisor } from './hypervisor';
import { powerAsRoot } from './rootTasks';

/** HA's managers: some time after a resource's state is set, they bring its guest into it. */
export class HaManager {
  /** Real milliseconds until they act, at any time scale. Absent: the modelled delay. */
  delayMs?: number;

  constructor(
    private readonly datacenter: Datacenter,
    private readonly hypervisor: Hypervisor,
    private readonly clock: Clock,
  ) {}

  request(guest: Guest, action: 'start' | 'stop' | 'shutdown'): void {
    const resource = this.datacenter.haResources.get(haIdOf(guest));
    if (resource) resource.state = action === 'start' ? 'started' : 'stopped';
    void this.enforce(guest, action === 'stop' ? 'stop' : 'shutdown');
  }

  async enforce(guest: Guest, stopping: 'stop' | 'shutdown' = 'shutdown'): Promise<void> {
    const { datacenter, hypervisor } = this;
    await this.clock.wait('haRound', this.delayMs);
    if (datacenter.guests.get(guest.vmid) !== guest || !isHaManaged(datacenter, guest)) return;
    const shouldRun = haStateOf(datacenter, guest) === 'started';
    if (shouldRun === isRunning(guest)) return;
    powerAsRoot(datacenter, hypervisor, guest, shouldRun ? 'start' : stopping);
  }
}
