import type { OwnedState } from '../owned';
import type { MachineRecord } from '../record';
import { cpu, cpuType } from './cpu';
import { disk } from './disk';
import { memory } from './memory';
import { name } from './name';
import { nic } from './nic';
import type { MachineSetting, CreateOptions, Parameters, SettingChange } from './setting';
import { startOnBoot } from './startOnBoot';
import { tagsSetting } from './tags';
import { vmOptions } from './vmOptions';

/** In the order in which a plan names them. */
const SETTINGS: MachineSetting[] = [
  cpu,
  cpuType,
  memory,
  name,
  nic,
  disk,
  tagsSetting,
  startOnBoot,
  vmOptions,
];

export function createParams(wanted: MachineRecord, options: CreateOptions): Parameters {
  const parts = SETTINGS.map((setting) => setting.createParams?.(wanted, options) ?? {});
  return Object.fromEntries(parts.flatMap((part) => Object.entries(part)));
}

export function diffSettings(
  has: Pick<OwnedState, 'config' | 'record'>,
  wanted: MachineRecord,
): SettingChange[] {
  return SETTINGS.flatMap((setting) => setting.diff(has, wanted));
}

/** One write for all these changes. */
export function paramsOf(changes: SettingChange[]): Parameters {
  const all = changes.flatMap(({ params = {} }) => Object.entries(params));
  const deleted = all.flatMap(([key, value]) => (key === 'delete' ? [value] : []));
  // Proxmox refuses a call that both sets and deletes a key.
  const set = all.filter(([key, value]) => value !== undefined && !deleted.includes(key));
  return { ...Object.fromEntries(set), ...(deleted.length > 0 && { delete: deleted.join() }) };
}
