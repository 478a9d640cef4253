/** The result of the diff. Plans, warnings, refusals and privilege checks all read it. */
import type { Disruption } from '../../machines/record';
import type { AddedDisk } from '../../machines/settings/extraDisks';
import type { SettingName, SettingChange } from '../../machines/settings/setting';
import type { Nic, SpecPath } from '../../spec/model';
import type { Detail } from '../../support/differences';
import type { SystemSetting } from './firstBootSettings';

/** What Slipway can change on a machine that exists. */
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
  /** What a rolling update does to the machine for it. */
  disruptions?: Disruption[];
  /** For `extraDisks`: the one that this change adds. */
  disk?: AddedDisk;
  /** For `nics`: the one that this change adds or repairs. */
  nic?: Nic;
  /** Set once the whole cluster is compared. */
  details?: Detail[];
  path?: undefined;
}

/** A change that existing machines cannot take. Its `setting` is the spec's key, and its summary says why. */
export interface ImmutableChange extends SettingChange<string> {
  /** Absent for a setting of the whole cluster. */
  machine?: string;
  impact: 'new-machines-only' | 'forbidden';
  path: SpecPath;
}

export type MachineChange = MutableChange | ImmutableChange;

/** A config that was edited by hand, and that the plan writes anew. */
export interface HandEdit {
  config: string;
  /** Empty where they cannot be told. */
  keys: string[];
  /** The config belongs to the whole cluster. */
  isShared?: boolean;
}

/** What a machine itself tells of the settings that change. It holds no secret. */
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

/** Whether the spec has something for it that only a new machine can take. */
export function isOutdated({ changes }: { changes: MachineChange[] }): boolean {
  return changes.some(({ impact }) => impact === 'new-machines-only');
}

export function addedDisks(machine: { changes: MachineChange[] }): AddedDisk[] {
  return mutableChanges(machine).flatMap(({ disk }) => disk ?? []);
}

export function addedNics(machine: { changes: MachineChange[] }): Nic[] {
  return mutableChanges(machine).flatMap(({ nic }) => nic ?? []);
}

/** What takes the machine out of service for a while, an unfinished earlier try included. */
export function disruptionsOf(machine: { changes: MachineChange[] }): Disruption[] {
  return [...new Set(mutableChanges(machine).flatMap(({ disruptions = [] }) => disruptions))];
}

/** The writes to the guest's config that wait for no reboot, or those that do. */
export function configChanges(
  machine: { changes: MachineChange[] },
  impact: 'live' | 'reboot',
): MutableChange[] {
  return mutableChanges(machine).filter((change) => change.params && change.impact === impact);
}
