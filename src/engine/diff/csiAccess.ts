/** Which VMs and storages the CSI plugin's user has yet to get its role on. */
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
    const message = `This login may not make the CSI plugin's own token. Make it on a Proxmox host, and give it as \`addons.proxmoxCsi.token\`: ${accountCommands(spec.name).join(' && ')}`;
    return { problems: [error(PATH, message)] };
  }
  const { csi } = observed.addons;
  const refusal = csi && foreignAccount(spec.name, csi.account);
  if (refusal) return { problems: [error(PATH, describeInLine(refusal))] };
  return { access: { ...wanted, createsAccount: true }, problems: [] };
}

/** A login that may not list users sees the role alone. */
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
  // The paths of a token that the user made may be narrow on purpose, so it gets only what is new.
  const checksAll =
    !installed.includes(CSI_ADDON) ||
    (granted !== undefined && (!spec.addons.proxmoxCsi?.token || granted.isEmpty));
  const nodes = wanted.nodes.filter((node) => {
    // A machine that is replaced has an entry now, which goes with it.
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
  const message = `This login may not give the CSI plugin its role on the cluster's VMs and storages. Once the machines exist, run this on a Proxmox host: ${commands}`;
  return { problems: [warning(PATH, message)] };
}
