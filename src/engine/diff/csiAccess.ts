/** Finds the VMs and storages on which the CSI plugin's user still needs its role. */
import type { Addon } from '../../addons/addon';
import {
  accountCommands,
  foreignAccount,
  grantCommand,
  mayGrant,
  mayManageAccounts,
} from '../../addons/csi/account';
import { CSI_ADDON, csiPlugin } from '../../addons/csi/plugin';
import { storageClasses } from '../../addons/csi/storage';
import type { ClusterSpec, Problem } from '../../spec/model';
import { describeInLine } from '../../support/errors';
import { stageOf, type DesiredMachine } from '../model/machines';
import { pendingAddons } from '../observe/addons';
import type { Observation } from '../observe/observe';
import { error, warning } from '../problems';

const PATH = ['addons', 'proxmoxCsi'];

export interface Grants {
  nodes: DesiredMachine[];
  storages: string[];
}

export interface PlannedAccess extends Grants {
  createsAccount: boolean;
}

interface Outcome {
  access?: PlannedAccess;
  problems: Problem[];
}

export function vmPath(vmid: number): string {
  return `/vms/${vmid}`;
}

export function storagePath(storage: string): string {
  return `/storage/${storage}`;
}

function isPending(addon: Addon, { machines }: Observation): boolean {
  return pendingAddons([addon], machines).length > 0;
}

function planAccount(spec: ClusterSpec, wanted: Grants, observed: Observation): Outcome {
  if (!mayManageAccounts(observed.permissions)) {
    const message = `The Proxmox user or token lacks permission to create the CSI plugin's token. Run these commands on a Proxmox host, and set \`addons.proxmoxCsi.token\` to the new token: ${accountCommands(spec.name).join(' && ')}`;
    return { problems: [error(PATH, message)] };
  }
  const { csi } = observed.addons;
  const refusal = csi && foreignAccount(spec.name, csi.account);
  if (refusal) return { problems: [error(PATH, describeInLine(refusal))] };
  return { access: { ...wanted, createsAccount: true }, problems: [] };
}

/** A Proxmox user without permission to list users sees only the role. */
function hasAccount({ addons: { csi }, permissions }: Observation): boolean {
  if (csi?.account.role !== 'ours') return false;
  const seesUsers = ['Sys.Audit', 'User.Modify'].some((privilege) =>
    permissions.has(privilege, '/access/groups'),
  );
  return csi.account.user !== 'absent' || !seesUsers;
}

function missingGrants(spec: ClusterSpec, wanted: Grants, observed: Observation): Grants {
  const { csi, installed } = observed.addons;
  const granted = csi?.granted;
  // A user-supplied token may be restricted on purpose, so it is granted only the new paths.
  const checksAll =
    !installed.includes(CSI_ADDON) ||
    (granted !== undefined && (!spec.addons.proxmoxCsi?.token || granted.isEmpty));
  const nodes = wanted.nodes.filter((node) => {
    // The ACL entry of a machine that is being replaced is deleted with the machine.
    const path = node.existing ? vmPath(node.record.vmid) : '/vms';
    return (checksAll || stageOf(node) !== 'ready') && !granted?.has('VM.Config.Disk', path);
  });
  const mayHaveNewStorage = isPending(storageClasses(wanted.storages), observed);
  const storages = wanted.storages.filter(
    (storage) =>
      (checksAll || mayHaveNewStorage) &&
      !granted?.has('Datastore.AllocateSpace', storagePath(storage)),
  );
  return { nodes, storages };
}

export function planAccess(spec: ClusterSpec, wanted: Grants, observed: Observation): Outcome {
  const { permissions, addons } = observed;
  const plugin = addons.plugin ?? csiPlugin(spec);
  const lacksAccount = isPending(plugin, observed) && addons.csi && !hasAccount(observed);
  if (!spec.addons.proxmoxCsi?.token && (!addons.installed.includes(CSI_ADDON) || lacksAccount))
    return planAccount(spec, wanted, observed);
  if (!hasAccount(observed)) return { problems: [] };

  const { nodes, storages } = missingGrants(spec, wanted, observed);
  const paths = [...nodes.map(({ record }) => vmPath(record.vmid)), ...storages.map(storagePath)];
  if (paths.length === 0) return { problems: [] };
  if (paths.every((path) => mayGrant(permissions, path, spec.proxmox.pool)))
    return { access: { nodes, storages, createsAccount: false }, problems: [] };
  const commands = paths.map((path) => grantCommand(spec.name, path)).join(' && ');
  const message = `The Proxmox user or token lacks permission to grant the CSI plugin its role on the cluster's VMs and storages. Once the machines exist, run this on a Proxmox host: ${commands}`;
  return { problems: [warning(PATH, message)] };
}
