import { parseProperties, formatProperties } from '../../proxmox/properties';
import type { MachineSetting } from './setting';

const privileges = ['VM.Config.CPU'];

export const cpu: MachineSetting = {
  createParams: ({ settings }) => ({ cores: settings.cpu }),
  diff({ config }, { settings: { type, cpu: to } }) {
    // A container without the setting may use every CPU of its host.
    const cores = config.cores ?? (type === 'vm' ? '1' : undefined);
    const from = cores && Number(cores) * Number(config.sockets ?? 1);
    if (from === to) return [];
    const summary = `CPUs from ${from ?? 'all'} to ${to}`;
    const params = { cores: to, sockets: config.sockets && 1 };
    const impact = type === 'vm' ? 'reboot' : 'live';
    return [{ setting: 'cpu', from, to, impact, privileges, summary, params }];
  },
};

/** Flags that were added in Proxmox stay. */
export const cpuType: MachineSetting = {
  createParams: ({ settings }) => (settings.type === 'vm' ? { cpu: settings.cpuType } : {}),
  diff({ config }, { settings: { type, cpuType: to } }) {
    const has = parseProperties(config.cpu ?? '', 'cputype');
    const wanted = parseProperties(to, 'cputype');
    const from = has.cputype;
    if (type !== 'vm' || from === wanted.cputype) return [];
    const summary = `the CPU type from ${from ?? 'the default'} to ${to}`;
    const params = { cpu: formatProperties({ ...has, ...wanted }, 'cputype') };
    return [{ setting: 'cpuType', from, to, impact: 'reboot', privileges, summary, params }];
  },
};
