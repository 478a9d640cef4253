// The actions that Proxmox's daemons perform on a guest, in tasks owned by root.
import { root } from '../access/accounts';
import type { Datacenter } from './datacenter';
import { isRunning, labelOf, requireUnlocked, type Guest } from './guest';
import type { Hypervisor } from './hypervisor';
import { holding } from './locks';
import type { Task } from './tasks';

export function powerAsRoot(
  datacenter: Datacenter,
  hypervisor: Hypervisor,
  guest: Guest,
  action: 'start' | 'stop' | 'shutdown',
): Task {
  const { host, kind, vmid } = guest;
  const type = `${kind === 'qemu' ? 'qm' : 'vz'}${action}`;
  return datacenter.tasks.start({ host, type, id: String(vmid), owner: root }, (task) =>
    holding(datacenter.lockConfig(guest), async () => {
      requireUnlocked(datacenter.guest(host, kind, vmid));
      if (action === 'start') {
        if (isRunning(guest)) throw new Error(`${labelOf(guest)} already running`);
        return hypervisor.start(guest, task);
      }
      await task.spend(action === 'stop' ? 'powerOff' : 'shutdown');
      await hypervisor.stop(guest, action === 'stop' ? 'power-off' : 'shutdown');
    }),
  );
}
