/** Diffs a machine's first-boot settings. Only some of them can be changed in place. */
import type { Lifecycle } from '../../distributions/lifecycle';
import { FIRST_BOOT_SETTINGS } from '../../machines/digests';
import { UNKNOWN } from '../../machines/givenSettings';
import { passwordIn } from '../../machines/noCloud';
import { compareDisks, type AddedDisk } from '../../machines/settings/extraDisks';
import { serviceFor } from '../../services/registry';
import type { ClusterSpec } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import { listInWords } from '../../support/format';
import type { ImmutableChange, MutableChange } from '../model/changes';
import {
  editedSettings,
  isSystemSetting,
  mayAddDisks,
  RUNTIME_SETTINGS,
  settingsGivenTo,
  type EditedSetting,
  type SystemSetting,
} from '../model/firstBootSettings';
import type { ComparedMachine } from '../model/machines';
import { isManagedNode } from '../model/nodes';

type Found = Omit<MutableChange, 'machine'>;

interface Comparison {
  spec: ClusterSpec;
  desired: ComparedMachine;
  lifecycle: Lifecycle;
}

/** A mirror's URL may hold a password, so it is not shown. */
function summaryOf(name: SystemSetting, { spec, desired: { machine } }: Comparison): string {
  const { dns, domain } = networkOf(spec, machine.entry.settings);
  const { packages } = machine.entry.settings;
  if (name === 'dns') return `use ${dns.length > 0 ? listInWords(dns) : 'DHCP'} for DNS`;
  if (name === 'domain')
    return domain ? `set its DNS search domain to ${domain}` : 'remove its DNS search domain';
  if (name === 'password')
    return (spec.ssh.password ?? passwordIn(machine)) ? 'set its password' : 'remove its password';
  if (name !== 'packages') return `apply ${FIRST_BOOT_SETTINGS[name]}`;
  if (packages.length === 0) return 'record that it has no `packages`; no package is uninstalled';
  return `install ${listInWords(packages)}, if missing`;
}

function inPlace({ name, route }: EditedSetting, comparison: Comparison): Found[] {
  if (!isSystemSetting(name)) return [];
  const { desired, lifecycle } = comparison;
  const summary = summaryOf(name, comparison);
  const isInProxmox = desired.record.settings.type === 'lxc' && ['dns', 'domain'].includes(name);
  const privileges = isInProxmox ? ['VM.Config.Network'] : [];
  const change: Found = { setting: name, impact: 'live', privileges, summary };
  if (route === 'shell') return [change];
  if (route === 'runtime')
    return [{ ...change, impact: 'service-restart', disruptions: ['runtime'] }];
  return route === 'config' && isManagedNode(desired) ? [reconfiguring(change, lifecycle)] : [];
}

/** A change to a node's config. The impact is the worst case: the run checks with the node. */
export function reconfiguring(change: Found, { reconfiguration }: Lifecycle): Found {
  if (!reconfiguration?.needsReboot)
    return { ...change, impact: 'service-restart', disruptions: ['settings'] };
  const privileges = [...change.privileges, 'VM.PowerMgmt'];
  return { ...change, impact: 'reboot', privileges, disruptions: ['settings'] };
}

function addition(disk: AddedDisk): Found {
  const mount = disk.mount ? `, mounted at ${disk.mount}` : '';
  const summary = `add a disk of ${disk.sizeGiB} GiB as ${disk.slot}${mount}`;
  return { setting: 'extraDisks', impact: 'live', privileges: ['VM.Config.Disk'], summary, disk };
}

function forNewMachines(
  { desired }: Comparison,
  setting: string,
  summary: string,
): ImmutableChange {
  const path = desired.machine.entry.path.slice(0, -1);
  return { setting, impact: 'new-machines-only', privileges: [], summary, path };
}

function diffDisks(comparison: Comparison): { added: Found[]; refused: ImmutableChange[] } {
  const { spec, desired, lifecycle } = comparison;
  const { config, record, usedFolders = [] } = desired.existing;
  const given = settingsGivenTo(spec, desired, lifecycle);
  const refuse = (reason: string): ReturnType<typeof diffDisks> => {
    const summary = `\`extraDisks\` changed for the pool ${record.pool}. ${reason} Replace the machines that need the change.`;
    return { added: [], refused: [forNewMachines(comparison, 'extraDisks', summary)] };
  };
  // A clone still has its template's disks until Slipway configures it.
  if (record.clone) return { added: [], refused: [] };
  const disks = compareDisks(given, config, desired.machine.entry.settings);
  if (disks.obstacle !== undefined) return refuse(disks.obstacle);
  if (disks.added.length > 0 && !mayAddDisks(desired, lifecycle))
    return refuse(lifecycle.unsupportedChanges?.firstBootSettings ?? '');
  const hiding = disks.added.find(({ mount }) => mount && usedFolders.includes(mount));
  if (hiding)
    return refuse(
      `${hiding.mount} on ${record.name} contains files, which a new disk mounted there would hide.`,
    );
  return { added: disks.added.map(addition), refused: [] };
}

function whyNotInPlace(left: EditedSetting[], { desired, lifecycle }: Comparison): string {
  const { role, cluster } = desired.existing.record;
  const isUsuallyInPlace = left.some(({ name }) => isSystemSetting(name));
  const refusal = lifecycle.unsupportedChanges?.firstBootSettings;
  if (isUsuallyInPlace && refusal && !serviceFor(role)) return `${refusal} `;
  const restarts = left.some(
    ({ name }) => name === 'registries' || RUNTIME_SETTINGS.includes(name),
  );
  return restarts && cluster.joins
    ? `Slipway does not restart nodes of the cluster at ${cluster.joins}. `
    : '';
}

function leftForNewMachines(edited: EditedSetting[], comparison: Comparison): ImmutableChange[] {
  const { spec, desired, lifecycle } = comparison;
  const { pool } = desired.existing.record;
  const left = edited.filter(({ route }) => route === 'new-machine');
  const namesOf = (isUnknown: boolean): string[] =>
    left.filter((one) => one.isUnknown === isUnknown).map(({ name }) => FIRST_BOOT_SETTINGS[name]);
  const [changed, unknown] = [namesOf(false), namesOf(true)];
  if (settingsGivenTo(spec, desired, lifecycle).extraDisks === UNKNOWN)
    unknown.push(FIRST_BOOT_SETTINGS.extraDisks);
  const remedy = `${whyNotInPlace(left, comparison)}Such a change takes effect only at first boot, so replace the machines that need it.`;
  const summaries = [
    changed.length > 0 && `${listInWords(changed)} changed for the pool ${pool}. ${remedy}`,
    unknown.length > 0 &&
      `the spec of the pool ${pool} was edited, and the records of its machines are too old to show whether ${listInWords(unknown, 'or')} changed. ${remedy}`,
  ];
  return summaries.flatMap((summary) =>
    summary ? forNewMachines(comparison, 'firstBoot', summary) : [],
  );
}

export function diffFirstBootSettings(
  spec: ClusterSpec,
  desired: ComparedMachine,
  lifecycle: Lifecycle,
): { inPlace: Found[]; forNewMachines: ImmutableChange[] } {
  const comparison = { spec, desired, lifecycle };
  const edited = editedSettings(spec, desired, lifecycle);
  const disks = diffDisks(comparison);
  return {
    inPlace: [...disks.added, ...edited.flatMap((setting) => inPlace(setting, comparison))],
    forNewMachines: [...disks.refused, ...leftForNewMachines(edited, comparison)],
  };
}
