/** The result of the diff, which plans, warnings, refusals and privilege checks all read. */
import type { Disruption } from '../../machines/record';
import type { AddedDisk } from '../../machines/settings/extraDisks';
import type { SettingName, SettingChange } from '../../machines/settings/setting';
import type { Nic, SpecPath } from '../../spec/model';
import type { Detail } from '../../support/differences';
import type { SystemSetting } from './firstBootSettings';

/** What Slipway can change on an existing machine. */
export type MutableSetting =
  | SettingName
  | SystemSetting
  | 'extraDisks'
  | 'nics'
  | 'stage'
  | 'power'
  | 'backends'
  | 'sshKeys'
  | 'labelsAndTaints'
  | 'registration'
  | 'version'
  | 'distributionSettings'
  | 'unfinished'
  | 'connection'
  | 'protect'
  | 'record';

export interface MutableChange extends SettingChange<MutableSetting> {
  machine: string;
  /** How a rolling update must disrupt the machine to apply this change. */
  disruptions?: Disruption[];
  /** For `extraDisks`: the disk that this change adds. */
  disk?: AddedDisk;
  /** For `nics`: the NIC that this change adds or repairs. */
  nic?: Nic;
  /** Set after the whole cluster has been compared. */
  details?: Detail[];
  path?: undefined;
}

/** A change that existing machines reject. `setting` is the spec key, and `summary` says why. */
export interface ImmutableChange extends SettingChange<string> {
  /** Absent for a setting of the whole cluster. */
  machine?: string;
  impact: 'new-machines-only' | 'forbidden';
  path: SpecPath;
}

export type MachineChange = MutableChange | ImmutableChange;

/** A config that was edited by hand, and that the plan overwrites. */
export interface HandEdit {
  config: string;
  /** Empty if the edited keys cannot be determined. */
  keys: string[];
  /** The config belongs to the whole cluster. */
  isShared?: boolean;
}

/** The current values of the changing settings, as read from a machine. Contains no secrets. */
export interface CurrentSettings {
  /** A setting that could not be read has no entry. */
  details: Partial<Record<MutableSetting, Detail[]>>;
  handEdits: HandEdit[];
  /** The generated files that differ, as the machine has them and as the plan would write them. */
  files: { name: string; from: string; to: string }[];
}

export function mutableChanges({ changes }: { changes: MachineChange[] }): MutableChange[] {
  return changes.flatMap((change) => (change.path ? [] : change));
}

export function changesTo(
  machine: { changes: MachineChange[] },
  ...settings: MutableSetting[]
): MutableChange[] {
  const changes = mutableChanges(machine);
  return settings.flatMap((name) => changes.filter(({ setting }) => setting === name));
}

export function hasChange(
  machine: { changes: MachineChange[] },
  ...settings: MutableSetting[]
): boolean {
  return changesTo(machine, ...settings).length > 0;
}

/** Whether the spec has a change that applies only if the machine is recreated. */
export function isOutdated({ changes }: { changes: MachineChange[] }): boolean {
  return changes.some(({ impact }) => impact === 'new-machines-only');
}

export function addedDisks(machine: { changes: MachineChange[] }): AddedDisk[] {
  return mutableChanges(machine).flatMap(({ disk }) => disk ?? []);
}

export function addedNics(machine: { changes: MachineChange[] }): Nic[] {
  return mutableChanges(machine).flatMap(({ nic }) => nic ?? []);
}

/** What takes the machine out of service for a while, including an unfinished earlier attempt. */
export function disruptionsOf(machine: { changes: MachineChange[] }): Disruption[] {
  return [...new Set(mutableChanges(machine).flatMap(({ disruptions = [] }) => disruptions))];
}

/** The writes to the guest's config that take effect immediately, or those that need a reboot. */
export function configChanges(
  machine: { changes: MachineChange[] },
  impact: 'live' | 'reboot',
): MutableChange[] {
  return mutableChanges(machine).filter((change) => change.params && change.impact === impact);
}
