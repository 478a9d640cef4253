/** Applies first-boot settings to a machine that is already running. */
import type { ClusterNode } from '../../distributions/distribution';
import { KubernetesError } from '../../kubernetes/api';
import type { FirstBootSetting } from '../../machines/digests';
import { BEGUN, withSettings } from '../../machines/givenSettings';
import { hasPackages } from '../../machines/installedPackages';
import { passwordIn } from '../../machines/noCloud';
import type { OwnedState } from '../../machines/owned';
import { setPassword } from '../../machines/password';
import { packagesScript } from '../../machines/preparation';
import { runScript } from '../../machines/prepareOverSsh';
import type { MachineRecord } from '../../machines/record';
import {
  containerDnsParams,
  KEEPS_RESOLV_CONF,
  updateContainerDns,
  updateVmDns,
} from '../../machines/settings/dns';
import { updateMirrors } from '../../machines/settings/mirrors';
import { refreshPackageLists } from '../../machines/updates';
import { runsKubernetes } from '../../spec/defaults';
import { registryLogins } from '../../spec/mirrors';
import { networkOf } from '../../spec/networks';
import type { Activity } from '../../support/activity';
import { changesTo, hasChange } from '../model/changes';
import { wantedSettings } from '../model/desiredRecord';
import {
  DNS_SETTINGS,
  isSystemSetting,
  MIRROR_SETTINGS,
  REGISTRY_SETTINGS,
  SYSTEM_SETTINGS,
  type SystemSetting,
} from '../model/firstBootSettings';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import { isManagedNode } from '../model/nodes';
import { heldPackagesOf } from '../model/packages';
import type { Step, Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { askApi } from './cordon';
import { reachCluster } from './health';
import { LOGINS_STEP, machineKeys, stepOf, withInputs } from './stepOf';

const COREDNS = '/apis/apps/v1/namespaces/kube-system/deployments/coredns';

export interface SettingsJob {
  scope: ClusterScope;
  desired: MatchedMachine;
  context: StepContext;
  activity: Activity;
}

/** The machine's digests, with the entries in `changed` replaced. */
export function digestsWith(
  { scope, desired }: SettingsJob,
  { record }: OwnedState,
  changed: Record<string, string | undefined>,
): MachineRecord['digests'] {
  const wanted = wantedSettings(scope.cluster.spec, scope.distribution.lifecycle, desired.machine);
  return withSettings(record, wanted, desired.existing.clues, changed);
}

async function record(
  job: SettingsJob,
  names: FirstBootSetting[],
  digestOf: (name: FirstBootSetting) => string | undefined,
): Promise<void> {
  if (names.length === 0) return;
  const changed = Object.fromEntries(names.map((name) => [name, digestOf(name)]));
  await job.context.edit(job.desired, job.activity, (current) => ({
    record: { digests: digestsWith(job, current, changed) },
  }));
}

/** From here on, the next run applies these settings even if the spec is reverted. */
function recordBegun(job: SettingsJob, names: FirstBootSetting[]): Promise<void> {
  return record(job, names, () => BEGUN);
}

export function recordDone(job: SettingsJob, names: FirstBootSetting[]): Promise<void> {
  return record(job, names, (name) => job.desired.record.digests.firstBootSettings?.[name]);
}

/** The settings in `names` that change: all of them, or only those that need no rolling update. */
function changing(
  desired: MatchedMachine,
  names: readonly SystemSetting[],
  which: 'all' | 'live' = 'all',
): SystemSetting[] {
  const changes = changesTo(desired, ...names).filter(
    ({ impact }) => which === 'all' || impact === 'live',
  );
  return changes.map(({ setting }) => setting).filter(isSystemSetting);
}

function changesPodDns(desired: MatchedMachine): boolean {
  return isManagedNode(desired) && changing(desired, DNS_SETTINGS, 'live').length > 0;
}

async function changeDns(job: SettingsJob): Promise<void> {
  const { scope, desired, context, activity } = job;
  const names = changing(desired, DNS_SETTINGS);
  if (names.length === 0) return;
  const network = networkOf(scope.cluster.spec, desired.machine.entry.settings);
  const { shell } = context.node(desired, activity);
  activity.status('Changing the DNS settings');
  await recordBegun(job, names);
  if (desired.system.type === 'vm') {
    await updateVmDns(shell, network, names.includes('domain'));
  } else {
    await context.edit(desired, activity, () => ({
      params: containerDnsParams(network, names.includes('domain')),
    }));
    if (await shell.exists(KEEPS_RESOLV_CONF)) {
      activity.warn(
        `${shell.machine} has ${KEEPS_RESOLV_CONF}, so Slipway did not change its resolv.conf. Write the new DNS settings to resolv.conf yourself.`,
      );
    } else await updateContainerDns(shell, network, names.includes('domain'));
  }
  // On a node, the change is complete only after CoreDNS has restarted.
  if (!changesPodDns(desired)) await recordDone(job, names);
}

/** apt needs a new proxy or CA now. The container runtime gets them in the rolling update. */
async function changeMirrors(job: SettingsJob): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { cluster, distribution } = scope;
  const live = changing(desired, MIRROR_SETTINGS, 'live');
  const forApt = changing(desired, MIRROR_SETTINGS).filter(
    (name) => !REGISTRY_SETTINGS.includes(name),
  );
  const node = context.node(desired, activity);
  await recordBegun(job, [...new Set([...forApt, ...live])]);
  if (forApt.length > 0) {
    activity.status('Changing the mirrors');
    const moved = live.includes('downloads') ? distribution.lifecycle?.repositories?.(cluster) : [];
    await updateMirrors(node.shell, cluster.spec, desired.machine, moved ?? []);
  }
  if (live.includes('registries'))
    await distribution.lifecycle?.runtime?.writeRegistries(cluster.spec, node);
  await recordDone(job, live);
}

async function changePassword(job: SettingsJob): Promise<void> {
  const { scope, desired, context, activity } = job;
  if (!hasChange(desired, 'password')) return;
  const { logins } = await context.secrets(scope.cluster.spec, activity);
  await recordBegun(job, ['password']);
  const password = logins.password ?? passwordIn(desired.machine);
  await setPassword(context.node(desired, activity).shell, password);
  await recordDone(job, ['password']);
}

/** Packages are never uninstalled, so a failed attempt leaves nothing to revert. */
async function installPackages(job: SettingsJob): Promise<void> {
  const { scope, desired, context, activity } = job;
  if (!hasChange(desired, 'packages')) return;
  if (desired.machine.entry.settings.packages.length > 0) {
    activity.status('Installing packages');
    const script = packagesScript(scope.cluster.spec, desired.machine);
    const { shell } = context.node(desired, activity);
    if (!(await hasPackages(shell, desired.machine.entry.settings.packages))) {
      await refreshPackageLists(shell, heldPackagesOf(scope, desired), activity);
      await runScript(shell, 'packages', script);
    }
  }
  await recordDone(job, ['packages']);
}

/** The order matters: packages are downloaded through the new name servers and mirrors. */
export function updateSystemSteps(scope: ClusterScope, desired: MatchedMachine): Step[] {
  const hasWork = changesTo(desired, ...SYSTEM_SETTINGS).some(
    ({ setting, impact, disruptions }) =>
      impact === 'live' ||
      (disruptions?.includes('runtime') && !REGISTRY_SETTINGS.includes(setting)),
  );
  if (!hasWork) return [];
  const step = stepOf(
    desired,
    'update-system',
    'Update the system settings',
    { after: ['boot', 'eject', 'rejoin', 'update-ssh-keys', 'grow-disk', 'add-disks'] },
    async (context, activity) => {
      const job = { scope, desired, context, activity };
      await changeDns(job);
      await changeMirrors(job);
      await changePassword(job);
      await installPackages(job);
    },
  );
  return [withInputs(step, [LOGINS_STEP])];
}

/** A new node gets its registry credentials over SSH, so that no boot ISO holds them. */
export async function giveRegistryLogins(
  { cluster, distribution }: ClusterScope,
  node: ClusterNode,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const runtime = distribution.lifecycle?.runtime;
  if (!runtime || !runsKubernetes(node.machine.role)) return;
  if (registryLogins(cluster.spec.mirrors).length === 0) return;
  activity.status('Writing the registry credentials');
  await runtime.writeLogins(await context.reveal(cluster.spec, activity), node);
  if (runtime.runsBeforeJoin) await runtime.restart(cluster.spec, node, activity);
}

/** Runs while a rolling update has the node out of service. */
export async function restartRuntime(job: SettingsJob): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { spec } = scope.cluster;
  const runtime = scope.distribution.lifecycle?.runtime;
  const node = context.node(desired, activity);
  const live = changing(desired, MIRROR_SETTINGS, 'live');
  const names = changing(desired, MIRROR_SETTINGS).filter((name) => !live.includes(name));
  const forRegistries = names.filter((name) => REGISTRY_SETTINGS.includes(name));
  if (forRegistries.length > 0) {
    const revealed = await context.reveal(spec, activity);
    await recordBegun(job, forRegistries);
    if (names.includes('registries')) await runtime?.writeRegistries(revealed, node);
    if (names.includes('registryLogins')) await runtime?.writeLogins(revealed, node);
  }
  await runtime?.restart(spec, node, activity);
  await recordDone(job, names);
}

/** A pod keeps the name servers that its node had when it started, and CoreDNS forwards to them. */
export function clusterDnsWork(scope: ClusterScope): Work {
  const nodes = matchedIn(scope).filter(changesPodDns);
  if (nodes.length === 0) return { changes: [], steps: [] };
  const step: Step = {
    key: { kind: 'restart-dns' },
    title: 'Restart CoreDNS',
    needs: machineKeys('update-system', nodes),
    after: machineKeys('update-node', matchedIn(scope)),
    async run(context, activity) {
      const api = await reachCluster(scope, context, activity);
      const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
      const patch = { spec: { template: { metadata: { annotations } } } };
      await askApi('restart CoreDNS', activity, () =>
        api.patch(COREDNS, patch, activity.signal).catch((error: unknown) => {
          // The user may have replaced CoreDNS with another DNS server.
          if (!(error instanceof KubernetesError && error.status === 404)) throw error;
        }),
      );
      for (const desired of nodes)
        await recordDone({ scope, desired, context, activity }, changing(desired, DNS_SETTINGS));
    },
  };
  const summary = "Restart CoreDNS, so that it uses the nodes' new name servers";
  return {
    changes: [{ action: 'update', target: 'coredns', summary, effect: 'restart' }],
    steps: [step],
  };
}
