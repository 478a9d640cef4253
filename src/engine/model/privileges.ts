/** The privileges that the user or token needs for a plan, checked before the first change. */
import { mappingIn } from '../../proxmox/mappings';
import type { Permissions } from '../../proxmox/permissions';
import type { Problem, SpecPath, Subnet } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { listInWords } from '../../support/format';
import { problemsWith } from '../problems';

const { error } = problemsWith({ code: 'privilege' });

export interface Requirement {
  privilege: string;
  /** Where to grant it. */
  path: string;
  /** An alternative way to meet the requirement, if there is one. */
  isMetOtherwise?(permissions: Permissions): boolean;
}

/** A VM in a pool has the privileges granted on its own path and on the pool. */
export function onGuest(
  vmid: number,
  pool: string | undefined,
  privileges: string[],
): Requirement[] {
  return privileges.map((privilege) => ({
    privilege,
    path: pool ? `/pool/${pool}` : '/vms',
    isMetOtherwise: (permissions) => permissions.has(privilege, `/vms/${vmid}`),
  }));
}

export function onStorage(storage: string, ...privileges: string[]): Requirement[] {
  return privileges.map((privilege) => ({ privilege, path: `/storage/${storage}` }));
}

/** A VNet's path includes its zone, which is unknown here, so VNets are not checked. */
export function toConnect({ bridge, vlan }: Pick<Subnet, 'bridge' | 'vlan'>): Requirement[] {
  if (!/^vmbr\d+$/.test(bridge)) return [];
  const path = `/sdn/zones/localnetwork/${bridge}`;
  const isMetOtherwise = (granted: Permissions): boolean =>
    granted.has('SDN.Use', `${path}/${vlan}`);
  return [{ privilege: 'SDN.Use', path, isMetOtherwise }];
}

/** The privileges that a `vm` option needs besides those on the VM. */
export function forVmOption(option: string, value: string): Requirement[] {
  const onMapping = (path: string): Requirement[] => [
    { privilege: 'Mapping.Use', path: `/mapping/${path}` },
  ];
  // It changes how the host itself starts.
  if (option === 'startup') return [{ privilege: 'Sys.Modify', path: '/' }];
  if (option === 'rng0' && value.includes('/dev/hwrng')) return onMapping('hwrng');
  const mapping = mappingIn(option, value);
  return mapping ? onMapping(`${mapping.kind}/${mapping.name}`) : [];
}

/** `namedAt` maps a Proxmox permission path to where the spec names that resource. */
export function checkPrivileges(
  requirements: Requirement[],
  permissions: Permissions,
  namedAt?: ReadonlyMap<string, SpecPath>,
): Problem[] {
  const missing = requirements.filter((requirement) => {
    const { privilege, path } = requirement;
    return !permissions.has(privilege, path) && !requirement.isMetOtherwise?.(permissions);
  });
  return [...groupBy(missing, ({ path }) => path)].map(([path, group]) => {
    const privileges = [...new Set(group.map(({ privilege }) => privilege))];
    return error(
      namedAt?.get(path) ?? [],
      `The Proxmox user or token lacks ${listInWords(privileges)} on ${path}. Add the missing privileges to its role under Datacenter > Permissions.`,
    );
  });
}
