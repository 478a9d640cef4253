import type { FirstNetwork } from '../../spec/nics';
import type { OwnedState } from '../owned';
import type { MachineRecord } from '../record';

/** How a change disrupts a machine that is in use, or why it cannot be applied there. */
export type Impact = 'live' | 'service-restart' | 'reboot' | 'new-machines-only' | 'forbidden';

export type Parameters = Record<string, string | number | undefined>;
export type SettingValue = string | number | boolean | undefined;

export type SettingName =
  'cpu' | 'cpuType' | 'memory' | 'name' | 'nic' | 'disk' | 'tags' | 'startOnBoot' | 'vm';

export interface SettingChange<Name = SettingName> {
  setting: Name;
  /** For one of the options in `vm`: its name. */
  option?: string;
  from?: SettingValue;
  to?: SettingValue;
  impact: Impact;
  /** The privileges that the Proxmox user needs on the guest to make the change. */
  privileges: string[];
  /** As a plan words it, such as "memory from 4 GiB to 8 GiB". */
  summary: string;
  /** Present when the change is one write to the guest's config. */
  params?: Parameters;
}

/** The options of a new guest that its record does not store. */
export type CreateOptions = Pick<FirstNetwork, 'mtu' | 'gateway' | 'ipv6'>;

export interface MachineSetting {
  /** Absent for a setting that can only be applied after the guest is created. */
  createParams?(wanted: MachineRecord, options: CreateOptions): Parameters;
  diff(has: Pick<OwnedState, 'config' | 'record'>, wanted: MachineRecord): SettingChange[];
}
