/** Checks the Proxmox version, pool, storages and privileges needed to create machines. */
import type { GuestConfig } from '../../machines/owned';
import type { Permissions } from '../../proxmox/permissions';
import { missingPools } from '../../proxmox/pools';
import { parseProperties } from '../../proxmox/properties';
import type { ClusterSpec, MissingContent, Network, Problem, SpecPath } from '../../spec/model';
import { allSubnets, subnetsOf } from '../../spec/networks';
import { closest, didYouMean } from '../../spec/problems';
import { missingContent, type Placement } from '../model/placement';
import {
  checkPrivileges,
  forVmOption,
  onGuest,
  onStorage,
  toConnect,
  type Requirement,
} from '../model/privileges';
import type { Observation } from '../observe/observe';
import type { PlacementFacts } from '../observe/placementFacts';
import { error, offering, warning } from '../problems';

const FILE_STORAGE = ['proxmox', 'fileStorage'];
const CONFIG_AREAS = ['CDROM', 'CPU', 'Disk', 'HWType', 'Memory', 'Network', 'Options'];
const TO_CREATE = [
  'VM.Allocate',
  'VM.PowerMgmt',
  ...CONFIG_AREAS.map((area) => `VM.Config.${area}`),
];

function toDownload(host: string): Requirement {
  return {
    privilege: 'Sys.AccessNetwork',
    path: `/nodes/${host}`,
    isMetOtherwise: (granted) => granted.has('Sys.Audit', '/') && granted.has('Sys.Modify', '/'),
  };
}

/** Cloning needs permission to use the template's networks, even if the clone drops them. */
function bridgesOf(config: GuestConfig): Pick<Network, 'bridge' | 'vlan'>[] {
  const cards = Object.entries(config).filter(([key]) => /^net\d+$/.test(key));
  return cards.flatMap(([, value]) => {
    const { bridge, tag } = parseProperties(value);
    return bridge ? { bridge, vlan: tag ? Number(tag) : undefined } : [];
  });
}

function toMakeVm(
  { source, clone, fileStorage, host, vmid }: Placement,
  pool: string | undefined,
): Requirement[] {
  // Datastore.Allocate is needed to delete the boot ISO afterwards.
  const needed = onStorage(fileStorage.name, 'Datastore.AllocateTemplate', 'Datastore.Allocate');
  if (source && !source.volid) needed.push(toDownload(host.name));
  if (!clone) return needed;
  return [
    ...needed,
    ...bridgesOf(clone.template.config).flatMap(toConnect),
    { privilege: 'VM.Clone', path: `/vms/${clone.template.guest.vmid}` },
    ...onStorage(clone.firstStorage.name, 'Datastore.AllocateSpace'),
    ...onGuest(vmid, pool, ['VM.Config.Cloudinit', ...(clone.isMoved ? ['VM.Migrate'] : [])]),
  ];
}

function requirements(
  spec: ClusterSpec,
  placement: Placement,
  { proxmoxVersion }: PlacementFacts,
): Requirement[] {
  const { pool } = spec.proxmox;
  const { system, source, vmid, machine, diskStorage, fileStorage } = placement;
  const storages = [
    diskStorage.name,
    ...machine.entry.settings.extraDisks.flatMap((disk) => disk.storage ?? []),
  ];
  const needed = [
    ...onGuest(vmid, pool, TO_CREATE),
    ...storages.flatMap((storage) => onStorage(storage, 'Datastore.AllocateSpace')),
    ...subnetsOf(spec, machine.entry.settings).flatMap(toConnect),
    ...machine.entry.settings.pci.map((id) => ({
      privilege: 'Mapping.Use',
      path: `/mapping/pci/${id}`,
    })),
  ];
  const isNine = proxmoxVersion.major >= 9;
  if (system.type === 'vm') {
    const toLearnAddress = spec.network.dhcp ? [isNine ? 'VM.GuestAgent.Audit' : 'VM.Monitor'] : [];
    const options = Object.entries(machine.entry.settings.vm).flatMap((one) => forVmOption(...one));
    return [
      ...needed,
      ...options,
      ...toMakeVm(placement, pool),
      ...onGuest(vmid, pool, toLearnAddress),
    ];
  }
  if (source && !source.volid)
    needed.push(...onStorage(fileStorage.name, 'Datastore.AllocateTemplate'));
  if (system.isPrivileged && isNine) needed.push({ privilege: 'Sys.Modify', path: '/' });
  return needed;
}

function pathsNamed(spec: ClusterSpec, placements: Placement[]): Map<string, SpecPath> {
  const { proxmox } = spec;
  const named = new Map<string, SpecPath>();
  for (const { bridge, path } of allSubnets(spec).toReversed())
    named.set(`/sdn/zones/localnetwork/${bridge}`, [...path, 'bridge']);
  if (proxmox.pool) named.set(`/pool/${proxmox.pool}`, ['proxmox', 'pool']);
  if (proxmox.fileStorage) named.set(`/storage/${proxmox.fileStorage}`, FILE_STORAGE);
  for (const { machine, diskStorage, host, clone } of placements) {
    const { entry } = machine;
    const { storage, image } = entry.origins;
    if (storage) named.set(`/storage/${diskStorage.name}`, storage);
    if (entry.host) named.set(`/nodes/${host.name}`, [...entry.path, 'host']);
    if (clone && image) named.set(`/vms/${clone.template.guest.vmid}`, [...image, 'template']);
  }
  return named;
}

export function mayEnableContent(permissions: Permissions): boolean {
  return permissions.has('Datastore.Allocate', '/storage');
}

/** A command for a Proxmox host. `--content` replaces the list, so it includes `allowed`. */
export function enablingCommand({ storage, content }: MissingContent, allowed: string[]): string {
  const types = new Set([...allowed, ...content].filter((type) => type !== 'none'));
  return `pvesm set ${storage} --content ${[...types].sort().join(',')}`;
}

function checkContent(placement: Placement, permissions: Permissions): Problem[] {
  const missing = missingContent(placement);
  if (missing.length === 0 || mayEnableContent(permissions)) return [];
  const { name, content } = placement.fileStorage;
  const lack = { storage: name, content: missing };
  const command = enablingCommand(lack, content);
  const message = `The storage ${name} does not allow ${missing.join(' or ')} content, and the Proxmox user or token lacks permission to enable it. On a Proxmox host, run: ${command}`;
  return [{ ...error(FILE_STORAGE, message), missingContent: lack }];
}

/** An advance warning for the editor. A plan lists this as a change instead of a problem. */
export function foreseeEnabling(placement: Placement, permissions: Permissions): Problem[] {
  const content = missingContent(placement);
  if (content.length === 0 || !mayEnableContent(permissions)) return [];
  const storage = placement.fileStorage.name;
  const message = `The storage ${storage} does not allow ${content.join(' or ')} content. Slipway will enable it during provisioning.`;
  return [{ ...warning(FILE_STORAGE, message), missingContent: { storage, content } }];
}

function checkVersion({ proxmoxVersion: { major, minor, text } }: PlacementFacts): Problem[] {
  if (major > 8 || (major === 8 && minor >= 4)) return [];
  return [error([], `Proxmox VE ${text} cannot download disk images. Update it to 8.4 or later.`)];
}

/** Slipway creates a missing pool, so a typo in the name would otherwise go unnoticed. */
function checkPool(pool: string | undefined, { permissions, resources }: Observation): Problem[] {
  const missing = missingPools(pool, resources.pools);
  if (pool === undefined || missing.length === 0) return [];
  const path = ['proxmox', 'pool'];
  const offer = (problem: Problem): Problem[] => [offering(problem, pool, resources.pools)];
  if (!permissions.has('Pool.Audit', `/pool/${pool}`)) {
    const message = `The Proxmox user or token lacks Pool.Audit on /pool/${pool}, so Slipway cannot check whether the pool exists. Grant that privilege.`;
    return offer(error(path, message));
  }
  if (!missing.every((one) => permissions.has('Pool.Allocate', `/pool/${one}`))) {
    const message = `There is no pool "${pool}". Create it under Datacenter > Permissions > Pools, or grant Pool.Allocate to the Proxmox user or token.`;
    return offer(error(path, message));
  }
  const near = closest(pool, resources.pools);
  if (near === undefined) return [];
  return offer(
    warning(path, `There is no pool "${pool}", so it will be created. ${didYouMean(near)}`),
  );
}

export function checkCreation(
  spec: ClusterSpec,
  placements: Placement[],
  observed: Observation,
  placementFacts: PlacementFacts,
): Problem[] {
  const needed = placements.flatMap((placement) => requirements(spec, placement, placementFacts));
  return [
    ...checkVersion(placementFacts),
    ...checkPool(spec.proxmox.pool, observed),
    ...checkPrivileges(needed, observed.permissions, pathsNamed(spec, placements)),
    ...placements.flatMap((placement) => checkContent(placement, observed.permissions)),
  ];
}
