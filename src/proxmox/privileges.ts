/** The privileges that each of Slipway's features needs. */
import type { Version } from './cluster';

export interface Feature {
  id: string;
  /** What the feature allows, worded for a selection list. */
  title: string;
  /** As Proxmox VE 9 names them. */
  privileges: readonly string[];
  /** False for features that give control over the hosts themselves. */
  isDefault: boolean;
}

const VM_CONFIG = ['CDROM', 'Cloudinit', 'CPU', 'Disk', 'HWType', 'Memory', 'Network', 'Options'];

export const FEATURES = [
  {
    id: 'inventory',
    title: 'See hosts, guests, storages and tasks',
    privileges: ['Datastore.Audit', 'Pool.Audit', 'Sys.Audit', 'VM.Audit'],
    isDefault: true,
  },
  {
    id: 'addresses',
    title: 'Ask guest agents for addresses',
    privileges: ['VM.GuestAgent.Audit'],
    isDefault: true,
  },
  {
    id: 'actions',
    title: 'Start, stop, snapshot, roll back and migrate guests',
    privileges: [
      'Datastore.AllocateSpace',
      'VM.Config.Disk',
      'VM.Migrate',
      'VM.PowerMgmt',
      'VM.Snapshot',
    ],
    isDefault: true,
  },
  {
    id: 'consoles',
    title: 'Open guest consoles, and add serial ports',
    privileges: ['VM.Config.HWType', 'VM.Console'],
    isDefault: true,
  },
  {
    id: 'guestFiles',
    title: 'Read logs and kubeconfigs through guest agents',
    privileges: ['VM.GuestAgent.FileRead'],
    isDefault: true,
  },
  {
    id: 'guestPrograms',
    title:
      "Install a new computer's SSH key through guest agents; also allows running any program in a VM as root",
    privileges: ['VM.GuestAgent.Unrestricted'],
    isDefault: true,
  },
  {
    id: 'hostShells',
    title: "Open a host's login prompt",
    privileges: ['Sys.Console'],
    isDefault: true,
  },
  {
    id: 'clusters',
    title: 'Build and delete clusters',
    privileges: [
      ...['Datastore.Allocate', 'Datastore.AllocateSpace', 'Datastore.AllocateTemplate'],
      ...['Mapping.Use', 'Pool.Allocate', 'SDN.Use', 'Sys.AccessNetwork'],
      ...['VM.Allocate', 'VM.Clone', 'VM.GuestAgent.Audit', 'VM.Migrate', 'VM.PowerMgmt'],
      ...VM_CONFIG.map((part) => `VM.Config.${part}`),
    ],
    isDefault: true,
  },
  {
    id: 'privilegedContainers',
    title: 'Create privileged containers for k3s; also allows changing any host setting',
    privileges: ['Sys.Modify'],
    isDefault: false,
  },
] as const satisfies readonly Feature[];

export type FeatureId = (typeof FEATURES)[number]['id'];

function onVersion8(privilege: string): string[] {
  if (privilege.startsWith('VM.GuestAgent.')) return ['VM.Monitor'];
  // On Proxmox VE 8, anyone who may create a container may also create a privileged one.
  return privilege === 'Sys.Modify' ? [] : [privilege];
}

/** Sorted. Always covers the `inventory` feature. Without `ids`, covers all default features. */
export function privilegesFor(
  version: Pick<Version, 'major'>,
  ids?: readonly FeatureId[],
): string[] {
  const named = FEATURES.filter(({ id, isDefault }) =>
    ids ? id === 'inventory' || ids.includes(id) : isDefault,
  ).flatMap((feature): readonly string[] => feature.privileges);
  return [...new Set(version.major >= 9 ? named : named.flatMap(onVersion8))].sort();
}

/** The privilege that lets a user run programs through a guest agent. */
export function agentExecPrivilege({ major }: Pick<Version, 'major'>): string {
  return major >= 9 ? 'VM.GuestAgent.Unrestricted' : 'VM.Monitor';
}
