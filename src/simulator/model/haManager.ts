import { root } from '../access/accounts';
import type { Clock } from '../clock';
import type { Datacenter } from './datacenter';
import { isRunning, type Guest } from './guest';
import { haIdOf, haStateOf, isHaManaged } from './guestJobs';
import type { Hypervisor } from './hypervisor';
import { powerAsRoot } from './rootTasks';
import type { Task } from './tasks';

/** HA's managers. After a delay, they start or stop a guest to match its requested state. */
export class HaManager {
  /** The delay in real milliseconds, at any time scale. Default: the modelled delay. */
  delayMs?: number;
  /** The VMIDs of the guests whose HA state is `migrate`. */
  readonly migrating = new Set<number>();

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

  /** Migrates in a task owned by root. The HA state reverts afterwards, even after a failure. */
  async migrate(guest: Guest, work: (task: Task) => Promise<void>): Promise<void> {
    const { host, kind, vmid } = guest;
    await this.clock.wait('haRound', this.delayMs);
    this.migrating.add(vmid);
    await this.clock.wait('haRound', this.delayMs);
    const type = kind === 'qemu' ? 'qmigrate' : 'vzmigrate';
    this.datacenter.tasks.start({ host, type, id: String(vmid), owner: root }, (task) =>
      work(task).finally(() => this.migrating.delete(vmid)),
    );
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
