/** Diffs an existing machine: the changes needed after an edit to the spec or in Proxmox. */
import type { Lifecycle } from '../../distributions/lifecycle';
import { attachedBootIso } from '../../machines/bootIso';
import type { GuestConfig } from '../../machines/owned';
import type { Disruption } from '../../machines/record';
import { diffSettings } from '../../machines/settings/registry';
import type { SettingValue } from '../../machines/settings/setting';
import type { ClusterSpec } from '../../spec/model';
import { vmOptionCalled } from '../../spec/vmOptions';
import type { MachineChange, MutableChange, MutableSetting } from '../model/changes';
import type { ComparedMachine } from '../model/machines';
import {
  diskGrowthOf,
  gainsAddress,
  isInUse,
  isManagedNode,
  mayGrowDisk,
  mayRegisterAgain,
  needsReconfiguring,
  needsSettings,
  needsUpgrade,
} from '../model/nodes';
import { diffFirstBootSettings, reconfiguring } from './firstBootSettings';
import { diffImmutable } from './immutable';
import { diffNics } from './nics';
import { diffRecord } from './record';

type Found = Omit<MutableChange, 'machine'>;

function live(
  setting: MutableSetting,
  summary: string,
  from?: SettingValue,
  to?: SettingValue,
): Found {
  return { setting, from, to, impact: 'live', privileges: [], summary };
}

function disruptive(change: Found, disruptions: Disruption[]): Found {
  if (!disruptions.includes('reboot')) return { ...change, disruptions, impact: 'service-restart' };
  const privileges = [...change.privileges, 'VM.PowerMgmt'];
  return { ...change, disruptions, impact: 'reboot', privileges };
}

function diffState({ existing, record: { digests: wanted } }: ComparedMachine): Found[] {
  const { record, config, running } = existing;
  const { stage, digests: has } = record;
  const changes: Found[] = [];
  const setup = record.adopted && !record.ssh ? 'restart it and set it up' : 'finish setting it up';
  if (stage !== 'ready' || attachedBootIso(record.cluster.name, config))
    changes.push(live('stage', setup, stage, 'ready'));
  if (!running)
    changes.push({
      ...live('power', 'start it', 'stopped', 'running'),
      privileges: ['VM.PowerMgmt'],
    });
  if (stage === 'ready' && has.service !== wanted.service)
    changes.push(live('backends', 'reconfigure it for the machines now in the spec'));
  if (record.ssh && has.authorizedKeys !== wanted.authorizedKeys)
    changes.push(live('sshKeys', 'update its authorised SSH keys'));
  return changes;
}

/** Proxmox reveals whether it can hot-plug an option only after the option is written. */
function inItsTurn(change: Found): Found {
  if (!change.option) return disruptive(change, ['reboot']);
  const rebooting = disruptive(change, ['options', 'reboot']);
  const mayHotplug = vmOptionCalled(change.option)?.applies === 'hotplug';
  return mayHotplug ? { ...rebooting, disruptions: ['options'] } : rebooting;
}

/** A machine that is not in use is simply shut down to change a setting that needs a reboot. */
function diffConfig(desired: ComparedMachine): Found[] {
  const { record, config, runningConfig = config } = desired.existing;
  // A clone still has its template's settings until Slipway configures it.
  if (record.clone) return [];
  const writesTo = (has: GuestConfig): Found[] =>
    diffSettings({ record, config: has }, desired.record).filter(({ params }) => params);
  const waits = ({ impact }: Found): boolean => impact === 'reboot' && isInUse(desired);
  // `config` already includes pending changes. Reverting a pending change needs no reboot.
  const notInForce = writesTo(runningConfig).filter(waits);
  const atOnce = writesTo(config).filter((change) => !waits(change) || notInForce.length === 0);
  return [
    ...atOnce.map((change): Found => ({ ...change, impact: 'live' })),
    ...notInForce.map(inItsTurn),
  ];
}

/** The settings that have a step of their own. */
function diffOtherSettings(desired: ComparedMachine, lifecycle: Lifecycle): Found[] {
  const changes = diffSettings(desired.existing, desired.record).filter(({ params }) => !params);
  return changes.flatMap((change) => {
    if (change.setting !== 'disk') return change;
    if (!mayGrowDisk(desired, lifecycle)) return [];
    return diskGrowthOf(desired, lifecycle) === 'atBoot' ? disruptive(change, ['reboot']) : change;
  });
}

function diffVersion(desired: ComparedMachine, { upgrades, settings }: Lifecycle): Found[] {
  const { cluster, unfinished } = desired.existing.record;
  const isDue = isManagedNode(desired) && upgrades?.node && needsUpgrade(desired);
  if (!isDue && !unfinished?.includes('upgrade')) return [];
  const [from, to] = [cluster.version, desired.record.cluster.version];
  const summary = from === to ? `reinstall ${from}` : `upgrade from ${from} to ${to}`;
  const change = disruptive(live('version', summary, from, to), ['upgrade']);
  // A release that is an OS image takes effect at a reboot, which its installer performs.
  return [settings?.image ? { ...change, impact: 'reboot' } : change];
}

function diffDistributionSettings(desired: ComparedMachine, lifecycle: Lifecycle): Found[] {
  if (!needsReconfiguring(desired, lifecycle)) return [];
  const { apiAddress, distribution } = desired.record.cluster;
  const isNew = needsSettings(desired);
  const summary = gainsAddress(desired)
    ? `use ${apiAddress ?? 'the control plane'} for the API`
    : `apply the ${distribution} settings${isNew ? '' : ' again'}`;
  return [reconfiguring(live('distributionSettings', summary), lifecycle)];
}

/** Compares only labels with the Node, because controllers are meant to remove some taints. */
function needsLabelsOrTaints({
  existing: { record, node },
  record: wanted,
  machine,
}: ComparedMachine): boolean {
  if (node === null || record.digests.node !== wanted.digests.node) return true;
  const labels = Object.entries(machine.entry.settings.labels);
  if (!node) return false;
  return node.owner === undefined || labels.some(([key, value]) => node.labels[key] !== value);
}

function diffNode(desired: ComparedMachine, lifecycle: Lifecycle): Found[] {
  if (!isManagedNode(desired)) return [];
  const { record, running, node } = desired.existing;
  const changes: Found[] = [];
  if (needsLabelsOrTaints(desired))
    changes.push(live('labelsAndTaints', 'set its labels and taints'));
  // A kubelet registers only when it starts.
  if (running && node === null && mayRegisterAgain(record, lifecycle)) {
    const summary = 'reboot it, since Kubernetes has no Node for it';
    changes.push({
      setting: 'registration',
      impact: 'reboot',
      privileges: ['VM.PowerMgmt'],
      summary,
    });
  }
  return changes;
}

/** Repeats what an earlier run left unfinished, even if the spec was reverted meanwhile. */
function diffUnfinished({ existing }: ComparedMachine): Found[] {
  const { unfinished = [] } = existing.record;
  if (unfinished.length === 0) return [];
  if (unfinished.every((disruption) => disruption === 'cordon'))
    return [{ ...live('unfinished', 'uncordon it'), disruptions: ['cordon'] }];
  return [disruptive(live('unfinished', 'finish an earlier change'), unfinished)];
}

function diffProtection({ existing, record: wanted }: ComparedMachine): Found[] {
  const [from, to] = [existing.record.protect ?? false, wanted.protect ?? false];
  return from === to ? [] : [live('protect', 'record `protect`', from, to)];
}

/** `isReplacing`: the run replaces a machine, so the others may await their own replacement. */
export function diffMachine(
  spec: ClusterSpec,
  desired: ComparedMachine,
  lifecycle: Lifecycle = {},
  isReplacing = false,
): MachineChange[] {
  const firstBoot = diffFirstBootSettings(spec, desired, lifecycle);
  const found = [
    ...diffState(desired),
    ...diffVersion(desired, lifecycle),
    ...diffDistributionSettings(desired, lifecycle),
    ...diffConfig(desired),
    ...diffOtherSettings(desired, lifecycle),
    ...diffNics(desired, lifecycle),
    ...firstBoot.inPlace,
    ...diffNode(desired, lifecycle),
    ...diffUnfinished(desired),
    ...diffProtection(desired),
  ];
  // Each of these changes writes the record, which is in the guest's notes.
  const changes = found.map((change) => {
    return { ...change, privileges: [...new Set(['VM.Config.Options', ...change.privileges])] };
  });
  return [
    ...changes,
    ...diffRecord(desired),
    ...diffImmutable(desired, lifecycle, isReplacing),
    ...firstBoot.forNewMachines,
  ].map((change) => ({ ...change, machine: desired.record.name }));
}
