/** How a change to each first-boot setting is applied to an existing machine. */
import type { Lifecycle } from '../../distributions/lifecycle';
import type { FirstBootSetting } from '../../machines/digests';
import {
  givenSettings,
  SETTING_NAMES,
  UNKNOWN,
  type GivenSettings,
} from '../../machines/givenSettings';
import { serviceFor } from '../../services/registry';
import { registryMirrors } from '../../spec/mirrors';
import type { ClusterSpec } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import { wantedSettings } from './desiredRecord';
import type { ComparedMachine } from './machines';

/**
 * `shell`: over SSH. `runtime`: also with a restart of the container runtime. `config`: with the
 * distribution's own config. `unused`: the machine has nothing that reads it.
 */
export type Route = 'shell' | 'runtime' | 'config' | 'unused' | 'new-machine';

export interface EditedSetting {
  name: FirstBootSetting;
  route: Route;
  /** The record does not show whether the setting changed. */
  isUnknown: boolean;
}

export const DNS_SETTINGS = ['dns', 'domain'] as const;
export const MIRROR_SETTINGS = [
  'aptProxy',
  'httpProxy',
  'caCertificates',
  'registries',
  'downloads',
  'registryLogins',
  'noProxy',
  'apt',
] as const;
/** The settings that only a container runtime reads. */
export const REGISTRY_SETTINGS: readonly string[] = ['registries', 'registryLogins'];
/** The settings that a container runtime reads only when it starts. */
export const RUNTIME_SETTINGS: readonly string[] = [
  'httpProxy',
  'noProxy',
  'caCertificates',
  'registryLogins',
];
export const SYSTEM_SETTINGS = [
  ...DNS_SETTINGS,
  ...MIRROR_SETTINGS,
  'packages',
  'password',
] as const;

export type SystemSetting = (typeof SYSTEM_SETTINGS)[number];

export function isSystemSetting(name: string): name is SystemSetting {
  return SYSTEM_SETTINGS.some((setting) => setting === name);
}

function routeOnNode(name: SystemSetting, lifecycle: Lifecycle): Route {
  const { runtime, reconfiguration } = lifecycle;
  if (!runtime) {
    if (!reconfiguration?.includes) return 'new-machine';
    return reconfiguration.includes.includes(name) ? 'config' : 'unused';
  }
  if (name === 'downloads') return lifecycle.repositories ? 'shell' : 'unused';
  if (name === 'registries') return runtime.rereadsRegistries ? 'shell' : 'runtime';
  return RUNTIME_SETTINGS.includes(name) ? 'runtime' : 'shell';
}

function routeOf(
  name: SystemSetting,
  { existing, record }: ComparedMachine,
  lifecycle: Lifecycle,
): Route {
  const { role, adopted } = existing.record;
  // Slipway could not restore the owner's password when it gives the container back.
  if (adopted && name === 'password') return 'unused';
  if (serviceFor(role))
    return REGISTRY_SETTINGS.includes(name) || name === 'downloads' ? 'unused' : 'shell';
  const route = routeOnNode(name, lifecycle);
  // Without API credentials for the cluster, Slipway cannot check a node's health after a restart.
  return route === 'runtime' && record.cluster.joins ? 'new-machine' : route;
}

/** Removing a value from the spec cannot always be applied to an existing machine. */
function cannotBeLeftOut(
  { name, route, isUnknown }: EditedSetting,
  { network, ssh, mirrors }: ClusterSpec,
): boolean {
  // The machine's registry files may be the user's own, which look the same as Slipway's.
  const hasNoRegistries = Object.keys(registryMirrors(mirrors)).length === 0;
  if (name === 'registries')
    return isUnknown && hasNoRegistries && (route === 'shell' || route === 'runtime');
  if (route !== 'shell') return false;
  // Only a new DHCP lease, or a start by Proxmox, supplies the name servers to use instead.
  if (name === 'dns') return network.dns.length === 0;
  // The user may have set a password by hand, and the domain may come from DHCP or the host.
  return (
    isUnknown && ((name === 'password' && !ssh.password) || (name === 'domain' && !network.domain))
  );
}

export function settingsGivenTo(
  spec: ClusterSpec,
  { machine, existing }: Pick<ComparedMachine, 'machine' | 'existing'>,
  lifecycle: Lifecycle | undefined,
): GivenSettings {
  return givenSettings(existing.record, wantedSettings(spec, lifecycle, machine), existing.clues);
}

/** The settings that differ from the spec, or may differ. `extraDisks` are compared separately. */
export function editedSettings(
  spec: ClusterSpec,
  desired: ComparedMachine,
  lifecycle: Lifecycle = {},
): EditedSetting[] {
  const given = settingsGivenTo(spec, desired, lifecycle);
  const wanted = desired.record.digests.firstBootSettings ?? {};
  const names = SETTING_NAMES.filter(
    (name) => name !== 'extraDisks' && given[name] !== wanted[name],
  );
  const network = networkOf(spec, desired.machine.entry.settings);
  return names.map((name) => {
    const route = isSystemSetting(name) ? routeOf(name, desired, lifecycle) : 'new-machine';
    const edited = { name, route, isUnknown: given[name] === UNKNOWN };
    return cannotBeLeftOut(edited, { ...spec, network })
      ? { ...edited, route: 'new-machine' }
      : edited;
  });
}

/** Whether these settings require rewriting the node's config. */
export function hasEditedConfig(
  spec: ClusterSpec,
  desired: ComparedMachine,
  lifecycle: Lifecycle | undefined,
): boolean {
  return editedSettings(spec, desired, lifecycle).some(({ route }) => route === 'config');
}

/** A self-managing operating system gets its disks only when it is installed. */
export function mayAddDisks(
  { machine }: Pick<ComparedMachine, 'machine'>,
  lifecycle: Lifecycle = {},
): boolean {
  return serviceFor(machine.role) !== undefined || !lifecycle.unsupportedChanges?.firstBootSettings;
}
