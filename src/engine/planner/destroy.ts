import { accountOf, mayManageAccounts, removeAccount } from '../../addons/csi/account';
import { CSI_ADDON } from '../../addons/csi/plugin';
import { distributionCalled } from '../../distributions/registry';
import { attachedBootIso } from '../../machines/bootIso';
import { hostFiles } from '../../machines/container/hostKernel';
import { clusterTag } from '../../machines/record';
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { checkUnlocked, checkUnprotected, toDeleteFiles } from '../checks/existingMachines';
import { checkMayDestroy } from '../checks/protection';
import { checkConnection, checkSameCluster } from '../checks/sameCluster';
import { checkVisibility } from '../checks/visibility';
import { dataLostWith } from '../diff/dataLoss';
import { plannedMachine, recordWithSecrets } from '../model/machines';
import { combine, refusedPlan, type Plan, type Step, type Work } from '../model/plan';
import { checkPrivileges, onGuest } from '../model/privileges';
import type { DestroyState } from '../observe/destroy';
import { hasErrors, warning } from '../problems';
import { scheduleDestroy } from '../schedule/destroy';
import { deletion } from '../steps/deletion';
import { strayIsoWork } from '../steps/files';
import { hostRelease } from '../steps/hosts';
import { recheckVolumesSteps } from '../steps/localVolumes';
import { planLeaving } from './leaving';

function warnOfLeftovers({ name }: ClusterSpec, state: DestroyState): Problem[] {
  const { resources, machines, unverified, abandoned, deletions } = state;
  const ours = [
    ...machines.map(({ ref }) => ref),
    ...unverified.map(({ guest }) => guest),
    ...abandoned,
  ].map(({ vmid }) => vmid);
  const others = resources.guests.filter(
    ({ tags, vmid }) => tags.includes(clusterTag(name)) && !ours.includes(vmid),
  );
  const problems = others.map(({ vmid, host }) => {
    return warning(
      ['name'],
      `Guest ${vmid} on ${host} has this cluster's tag, but no record that shows it belongs to the cluster. Slipway leaves it alone.`,
    );
  });
  const hasRun = machines.some(({ record }) => record.stage !== 'created');
  if (hasRun && !deletions?.localVolumes) {
    const message =
      'Slipway could not query Kubernetes for local volumes. This plan lists only the volumes that the machines had when Slipway last stopped them. Any other local volumes are deleted too.';
    problems.push(warning(['name'], message));
  }
  if (machines[0]?.record.cluster.datastore === 'url') {
    problems.push(
      warning(
        ['datastore'],
        "Your database keeps this cluster's data. Empty it before another cluster uses it.",
      ),
    );
  }
  return problems;
}

function hostCleanup(
  cluster: string,
  { hosts }: DestroyState,
): { parts: Work[]; problems: Problem[] } {
  const parts: Work[] = [];
  const problems: Problem[] = [];
  for (const [host, ssh] of hosts) {
    if ('fault' in ssh) {
      const files = listInWords(Object.values(hostFiles(cluster)));
      problems.push(
        warning(
          ['name'],
          `If ${host} has ${files}, Slipway cannot delete those files. ${ssh.fault}`,
        ),
      );
    } else if (ssh.kernel !== 'untouched') {
      parts.push(hostRelease(host, cluster));
    }
  }
  return { parts, problems };
}

function accountRemoval(
  { name }: ClusterSpec,
  { hasCsiAccount, permissions }: DestroyState,
): Work[] {
  if (!hasCsiAccount || !mayManageAccounts(permissions)) return [];
  const { user, role } = accountOf(name);
  const step: Step = {
    key: { kind: 'csi-account' },
    title: `Delete the user ${user}`,
    run: ({ session }, { signal }) => removeAccount(session.client, name, signal),
  };
  const summary = `The CSI plugin's Proxmox user, with its token and the role ${role}`;
  return [{ changes: [{ action: 'delete', target: `user/${user}`, summary }], steps: [step] }];
}

function ownConfigRemoval({ machines }: DestroyState): Step[] {
  const record = recordWithSecrets(machines);
  const ownConfig = record && distributionCalled(record.cluster.distribution).ownConfig;
  if (!record || !ownConfig) return [];
  const title = `Remove its context from the ${record.cluster.distribution} client's config`;
  const run: Step['run'] = ({ links }) => ownConfig.remove(links.workstation, record);
  return [{ key: { kind: 'remove-client-config' }, title, run }];
}

/** Lets the user confirm that this is the right cluster. */
function describeCluster({ machines }: DestroyState): string[] {
  const { name, distribution, version, apiAddress } = machines[0]?.record.cluster ?? {};
  if (!name) return [];
  const addresses = machines.flatMap(({ record }) => record.address ?? []);
  const api = apiAddress ? ` Its API is at ${apiAddress}.` : '';
  const where = addresses.length > 0 ? `, with machines at ${listInWords(addresses)}` : '';
  return [`${name} is a ${distribution} ${version} cluster${where}.${api}`];
}

function whatStays(
  { name }: ClusterSpec,
  { disks, machines, permissions }: DestroyState,
): string[] {
  const notes = disks.map(({ name: volume, volid }) => `The volume ${volume} is kept as ${volid}.`);
  if (machines.some(({ record }) => record.addons?.[CSI_ADDON])) {
    notes.push(
      "Disks that the CSI plugin created for PersistentVolumeClaims are also kept, under the plugin's VMID.",
    );
    if (!mayManageAccounts(permissions))
      notes.push(
        `If Proxmox has the user ${accountOf(name).user}, that user is kept, because your Proxmox user or token lacks permission to delete it.`,
      );
  }
  return notes;
}

/** Only root can remove the config of a guest whose host is lost. */
function describeAbandoned({ abandoned }: DestroyState): string[] {
  if (abandoned.length === 0) return [];
  const files = abandoned.map(
    ({ host, type, vmid }) =>
      `  /etc/pve/nodes/${host}/${type === 'lxc' ? 'lxc' : 'qemu-server'}/${vmid}.conf`,
  );
  const text =
    'The guests of a lost host stay listed in Proxmox. If the host comes back, destroy the cluster again to delete them. If the host is permanently lost, remove these files as root on another host:';
  return [[text, ...files].join('\n')];
}

/** Downloaded images are kept, because other clusters and future ones use them too. */
export function planDeletion(spec: ClusterSpec, state: DestroyState): Plan {
  const cleanup = hostCleanup(spec.name, state);
  const leaving = planLeaving(spec, state);
  const { machines, strayIsos, permissions } = state;
  const { pool } = spec.proxmox;
  const attached = machines.flatMap(({ config }) => attachedBootIso(spec.name, config) ?? []);
  const needed = [
    ...machines.flatMap(({ ref }) => onGuest(ref.vmid, pool, ['VM.Allocate', 'VM.PowerMgmt'])),
    ...toDeleteFiles([...attached, ...strayIsos.map((iso) => iso.volid)]),
  ];
  const problems = [
    ...checkMayDestroy(spec, machines),
    ...state.givenUp.refusals,
    ...checkVisibility(state, pool),
    ...checkSameCluster(spec, machines, 'change'),
    ...checkConnection(spec, machines),
    ...checkPrivileges(needed, permissions),
    ...machines.flatMap(checkUnlocked),
    ...machines.flatMap(checkUnprotected),
    ...leaving.problems,
    ...warnOfLeftovers(spec, state),
    ...cleanup.problems,
  ];
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  const dataLoss = machines.flatMap((machine) => dataLostWith(spec, machine, state.deletions));
  const rechecks = state.deletions?.localVolumes ? recheckVolumesSteps(machines, dataLoss) : [];
  const work = combine([
    leaving,
    ...machines.map((machine) => deletion(spec, machine, state)),
    strayIsoWork(strayIsos),
    ...cleanup.parts,
    ...accountRemoval(spec, state),
    { changes: [], steps: ownConfigRemoval(state) },
  ]);

  return {
    cluster: spec.name,
    problems,
    notes: [...describeCluster(state), ...whatStays(spec, state), ...describeAbandoned(state)],
    lostHosts: state.givenUp.hosts,
    dataLoss,
    machines: machines.map(({ record, ref }) => plannedMachine(record, ref.host, 'delete')),
    changes: work.changes,
    steps: scheduleDestroy([...rechecks, ...work.steps]),
  };
}
