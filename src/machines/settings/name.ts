import type { MachineRecord } from '../record';
import type { MachineSetting } from './setting';

function keyOf({ settings }: MachineRecord): 'name' | 'hostname' {
  return settings.type === 'vm' ? 'name' : 'hostname';
}

export const name: MachineSetting = {
  createParams: (wanted) => ({ [keyOf(wanted)]: wanted.name }),
  diff({ config }, wanted) {
    const key = keyOf(wanted);
    const [from, to] = [config[key], wanted.name];
    if (from === to) return [];
    const summary = `its name in Proxmox back to ${to}`;
    const privileges = [key === 'name' ? 'VM.Config.Options' : 'VM.Config.Network'];
    const params = { [key]: to };
    return [{ setting: 'name', from, to, impact: 'live', privileges, summary, params }];
  },
};
