import type { GuestConfig } from '../owned';
import { parseProperties } from '../../proxmox/properties';
import { formatBytes, MIB } from '../../support/format';
import type { MachineSetting } from './setting';

export function memoryMiBOf(config: GuestConfig): number {
  return Number(parseProperties(config.memory ?? '512', 'current').current);
}

export const memory: MachineSetting = {
  createParams: ({ settings }) => ({ memory: settings.memoryMiB }),
  diff({ config }, { settings: { type, memoryMiB: to } }) {
    const from = memoryMiBOf(config);
    if (from === to) return [];
    const summary = `memory from ${formatBytes(from * MIB)} to ${formatBytes(to * MIB)}`;
    // Proxmox refuses a minimum balloon size that is larger than the memory.
    const params = { memory: to, balloon: Number(config.balloon) > to ? to : undefined };
    const impact = type === 'vm' ? 'reboot' : 'live';
    const privileges = ['VM.Config.Memory'];
    return [{ setting: 'memory', from, to, impact, privileges, summary, params }];
  },
};
