/** Proxmox advises nesting for every systemd container, even if AppArmor does not confine it. */
import type { GuestConfig } from './guestState';
import type { TaskOptions } from './tasks';

export function isUnconfined(config: GuestConfig): boolean {
  return /^lxc\.apparmor\.profile: unconfined$/m.test(config.lxc ?? '');
}

export function withoutNestingWarning<T extends TaskOptions>(options: T): T {
  const onWarning = (text: string): void => {
    if (!text.includes('You may need to enable nesting')) options.onWarning?.(text);
  };
  return { ...options, onWarning };
}
