/** Checks that must pass before a backup replaces a cluster's state. */
import { major, minor } from 'semver';
import { attachedSlots } from '../../addons/csi/restore';
import type { Distribution } from '../../distributions/distribution';
import { datastoreKind } from '../../services/datastore';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import { minorOf } from '../../spec/versions';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import { machinesToDelete } from '../model/assignment';
import type { CheckedBackup } from '../model/backup';
import { isJoinedControlPlane } from '../model/controlPlane';
import { isHeld, restoreFirst } from '../model/hostMaintenance';
import type { ObservedMachine } from '../model/machines';
import { needsReset, unfinishedRestore } from '../model/restore';
import type { Observation } from '../observe/observe';
import { offlineGuests } from '../observe/offlineHosts';
import type { ObservedRestore } from '../observe/restore';
import { problemsWith } from '../problems';
import { checkUnprotected } from './existingMachines';

const { error, warning } = problemsWith({ code: 'restore' });

const HOLDINGS = {
  etcd: 'an etcd snapshot',
  postgres: 'a dump of the database machine',
  keys: 'only the keys of a cluster with an external datastore',
};
const HOLDING_OF = { postgres: 'postgres', url: 'keys', none: 'etcd' } as const;

function namesOf(machines: ObservedMachine[]): string {
  return listInWords(machines.map(({ record }) => record.name));
}

/** Only `restore` may continue on a cluster whose nodes are partly reset. */
export function checkNotRestoring(cluster: string, machines: ObservedMachine[]): Problem[] {
  const restoring = unfinishedRestore(machines);
  if (!restoring) return [];
  const marked = machines.filter(({ record }) => record.restoring);
  const isIntact = machines.some(isJoinedControlPlane) && !marked.some(isJoinedControlPlane);
  const wayOut =
    isIntact && marked.every(({ record }) => record.restoring?.stage === 'reset')
      ? `No node has been reset yet, so you can also abandon the restore: delete ${namesOf(marked)} in Proxmox.`
      : 'You can also restore another backup, or destroy the cluster.';
  const message = `The restore of ${cluster} from ${printable(restoring.backup)} has not finished. Run \`slipway restore\` again. ${wayOut}`;
  return [error(['name'], message)];
}

function checkIpv6Fits(
  { network: { ipv6 } }: ClusterSpec,
  { name, facts: { settings } }: Pick<CheckedBackup, 'name' | 'facts'>,
): Problem[] {
  const was = settings?.ipv6;
  if (was?.podCidr === ipv6?.podCidr && was?.serviceCidr === ipv6?.serviceCidr) return [];
  const message = was
    ? `The cluster in ${name} is dual-stack, which cannot change. Under \`network.ipv6\`, set \`podCidr: ${printable(was.podCidr)}\` and \`serviceCidr: ${printable(was.serviceCidr)}\`.`
    : `The cluster in ${name} has only IPv4, which cannot change. Remove \`network.ipv6\`.`;
  return [error(ipv6 ? ['network', 'ipv6'] : ['network'], message)];
}

/** Compares the archive with the spec alone. */
export function checkBackupFits(spec: ClusterSpec, { name, facts }: CheckedBackup): Problem[] {
  if (facts.cluster !== spec.name || facts.distribution !== spec.distribution) {
    const other = printable(`${facts.distribution} cluster ${facts.cluster}`);
    const message = `${name} is a backup of the ${other}, but this spec is for the ${spec.distribution} cluster ${spec.name}. Use a backup of this cluster.`;
    return [error(['name'], message)];
  }
  const problems: Problem[] = [];
  const needed = HOLDING_OF[datastoreKind(spec) ?? 'none'];
  if (facts.holds !== needed) {
    const message = `${name} contains ${HOLDINGS[facts.holds]}, but this spec needs ${HOLDINGS[needed]}. Revert \`datastore\` to its value at the time of the backup.`;
    problems.push(error(['datastore'], message));
  }
  for (const key of ['podCidr', 'serviceCidr', 'cni'] as const) {
    const was = facts.settings?.[key];
    if (was === undefined || was === spec.network[key]) continue;
    const message = `The cluster in ${name} has \`${key}: ${printable(was)}\`, which cannot change. Set that value in the spec.`;
    problems.push(error(['network', key], message));
  }
  return [...problems, ...checkIpv6Fits(spec, { name, facts })];
}

function checkIdentities(spec: ClusterSpec, restore: ObservedRestore): Problem[] {
  const { identities, identity, backup } = restore;
  const foreign = identities.filter((one) => one.identity && one.identity !== identity);
  if (foreign.length > 0) {
    const message = `${backup.name} is a backup of another cluster called ${spec.name}: its certificate authority differs from that of ${namesOf(foreign.map(({ machine }) => machine))}. Use a backup of this cluster. To restore the other cluster instead, destroy this cluster first.`;
    return [error(['name'], message)];
  }
  const silent = identities.filter(({ isSilent }) => isSilent);
  if (silent.length > 0) {
    return silent.map(({ machine, fault }) => {
      const message = `${machine.record.name} must be reset, but it does not respond. Repair it, or delete it in Proxmox so that the restore recreates it. ${fault}`;
      return error(['name'], message);
    });
  }
  const [first] = identities;
  if (!first || identities.some((one) => one.identity)) return [];
  const message = `Slipway could not read any node of ${spec.name} to verify that ${backup.name} is a backup of this cluster. Start a node, or destroy the cluster and restore onto new machines. ${first.machine.record.name}: ${first.fault}`;
  return [error(['name'], message)];
}

function isSameMinor(a: string, b: string): boolean {
  return major(a) === major(b) && minor(a) === minor(b);
}

/** A backup is never restored onto another minor version, and a node cannot be downgraded. */
function checkNodeVersions(
  { backup: { name, facts } }: ObservedRestore,
  { machines, version }: Observation,
): Problem[] {
  const nodes = machines.filter(
    ({ record, isReplaced }) => runsKubernetes(record.role) && !isReplaced,
  );
  const releaseOf = ({ record }: ObservedMachine): string =>
    record.upgradingTo ?? record.cluster.version;
  // Only a Talos node records its kubelet's version, and only once it has joined.
  const hasOtherKubernetes = ({ record: { kubeletVersion } }: ObservedMachine): boolean => {
    if (!kubeletVersion || !facts.kubernetesVersion) return false;
    return !isSameMinor(kubeletVersion, facts.kubernetesVersion);
  };
  const areAlike = nodes.every((node) => releaseOf(node) === version);
  const fits = (release: string): boolean =>
    areAlike ? isSameMinor(release, facts.version) : release === facts.version;
  const others = nodes.filter((node) => !fits(releaseOf(node)) || hasOtherKubernetes(node));
  if (others.length === 0) return [];
  const taken = [facts.version, facts.kubernetesVersion].filter(Boolean).join(' with Kubernetes ');
  const remedy =
    others.length === nodes.length
      ? 'Destroy the cluster first. The restore then creates its machines with the version of the backup.'
      : 'Delete each such machine in Proxmox first. The restore then recreates it with the version of the backup.';
  const message = `${name} was taken on ${taken}, but ${namesOf(others)} ${others.length > 1 ? 'run' : 'runs'} another version. ${remedy}`;
  return [error(['version'], message)];
}

function checkAllInReach(spec: ClusterSpec, observed: Observation): Problem[] {
  const hosts = [...new Set(offlineGuests(observed.unverified).map(({ host }) => host))];
  if (hosts.length > 0) {
    const flags = hosts.map((host) => `--lost-host ${host}`).join(' ');
    const message = `A restore must reset every node, because a skipped node would come back with the old data. Bring ${listInWords(hosts)} back online, or give up permanently lost hosts with \`${flags}\`.`;
    return [{ ...error(['name'], message), code: 'host-offline' }];
  }
  const held = observed.machines.filter(isHeld);
  if (held.length > 0)
    return [error(['name'], `A restore must reset ${namesOf(held)}. ${restoreFirst(held)}`)];
  const leaving = machinesToDelete(spec, observed.recorded ?? [], observed).filter(
    ({ record }) => record.stage !== 'created',
  );
  if (leaving.length === 0) return [];
  const message = `An apply would remove ${namesOf(leaving)}, but a restore does not remove machines. Add each such machine to the spec, apply the spec first, or delete the machine in Proxmox.`;
  return [error(['name'], message)];
}

function checkResettable(
  { haManaged, hasOriginal, backup }: ObservedRestore,
  machines: ObservedMachine[],
): Problem[] {
  const withVolumes = machines.filter(
    (one) => needsReset(one) && attachedSlots(one.config).length > 0,
  );
  const problems = withVolumes.flatMap(checkUnprotected);
  if (haManaged.length > 0) {
    const message = `Proxmox's high availability would interrupt the reset of ${listInWords(haManaged)}. Remove each HA resource under Datacenter > HA until the restore has finished.`;
    problems.push(error(['controlPlane'], message));
  }
  if (hasOriginal) {
    const message = `A control plane still responds at ${printable(backup.facts.address ?? '')}, where this backup was taken. The new machines would join that cluster and replace its members. Shut down that control plane first.`;
    problems.push(error(['name'], message));
  }
  return problems;
}

function warnOfVersion(
  spec: ClusterSpec,
  { lifecycle }: Distribution,
  { version, kubernetesVersion }: Observation,
): Problem[] {
  const problems: Problem[] = [];
  if (spec.version && ![version, minorOf(version)].includes(spec.version)) {
    const message = `The cluster will be restored with ${version}. The spec's ${spec.version} takes effect only in a later apply.`;
    problems.push(warning(['version'], message));
  }
  const kubernetes = lifecycle?.upgrades?.kubernetes;
  if (kubernetes && !kubernetesVersion) {
    const message =
      'The backup does not record its Kubernetes version. Check that the spec sets the version that the cluster had.';
    problems.push(warning(kubernetes.path, message));
  }
  return problems;
}

export function checkRestore(
  spec: ClusterSpec,
  distribution: Distribution,
  observed: Observation,
): Problem[] {
  const { restore } = observed;
  if (!restore) return checkNotRestoring(spec.name, observed.machines);
  const foreign = checkIdentities(spec, restore);
  if (foreign.length > 0) return foreign;
  return [
    ...checkAllInReach(spec, observed),
    ...checkNodeVersions(restore, observed),
    ...checkResettable(restore, observed.machines),
    ...warnOfVersion(spec, distribution, observed),
  ];
}
