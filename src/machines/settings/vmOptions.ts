import { vmOptionCalled } from '../../spec/vmOptions';
import type { GuestConfig } from '../owned';
import type { MachineSetting, SettingChange } from './setting';

/** Proxmox may return properties in another order, and a number in another format. */
function isSame(has: string | undefined, wanted: string | undefined): boolean {
  if (has === undefined || wanted === undefined) return has === wanted;
  const sorted = (text: string): string => text.split(',').sort().join();
  return Number(has) === Number(wanted) || sorted(has) === sorted(wanted);
}

/** The value to use when the spec omits an option. A VM with a PCI Express device needs q35. */
function withoutOption(option: string, config: GuestConfig): string | undefined {
  const hasPcie = Object.entries(config).some(
    ([key, value]) => key.startsWith('hostpci') && value.includes('pcie=1'),
  );
  return option === 'machine' && hasPcie ? 'q35' : undefined;
}

function changeOf(option: string, from?: string, to?: string): SettingChange {
  const { area = 'Options', applies } = vmOptionCalled(option) ?? {};
  return {
    setting: 'vm',
    option,
    from,
    to,
    impact: applies === 'live' ? 'live' : 'reboot',
    privileges: [`VM.Config.${area}`],
    summary: `${option} from ${from ?? 'the default'} to ${to ?? 'the default'}`,
    params: to === undefined ? { delete: option } : { [option]: to },
  };
}

/** Leaves alone any option that the spec has never set. `vmHardware` sets these on a new VM. */
export const vmOptions: MachineSetting = {
  diff({ config, record }, { settings: { vm: wanted = {} } }) {
    return Object.keys({ ...record.settings.vm, ...wanted }).flatMap((option) => {
      const to = wanted[option] ?? withoutOption(option, config);
      return isSame(config[option], to) ? [] : changeOf(option, config[option], to);
    });
  },
};
