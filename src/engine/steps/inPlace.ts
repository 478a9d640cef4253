/** The changes that apply to a machine without taking it out of service. */
import { setLabelsAndTaints } from '../../kubernetes/labelsAndTaints';
import { labelNode } from '../../kubernetes/nodes';
import { awaitNode } from '../../kubernetes/waits';
import { growRootFileSystem } from '../../machines/growRoot';
import { readOwned } from '../../machines/owned';
import { startMachine } from '../../machines/power';
import { rootDiskOf } from '../../machines/settings/disk';
import { diffSettings, paramsOf } from '../../machines/settings/registry';
import { taskOptions } from '../../machines/taskOptions';
import { resizeDisk } from '../../proxmox/guests';
import type { TaskOptions } from '../../proxmox/tasks';
import type { Activity } from '../../support/activity';
import { changesTo, configChanges, hasChange } from '../model/changes';
import {
  awaitedNodeState,
  type ClusterScope,
  type DesiredMachine,
  type MatchedMachine,
} from '../model/machines';
import { isInUse } from '../model/nodes';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { askApi } from './cordon';
import { addDisksSteps } from './extraDisks';
import { updateSystemSteps } from './firstBootSettings';
import { reachCluster } from './health';
import { addNicsSteps } from './nics';
import { updateRecordStep } from './records';
import { shutDown } from './shutdown';
import { stepOf } from './stepOf';

const ROLE_LABEL = 'node-role.kubernetes.io/control-plane';

/** Compares the settings again, because the plan may be out of date. */
export function writeSettings(
  desired: MatchedMachine,
  which: 'all' | 'live' | 'vm',
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { cpu, cpuType, memoryMiB, vm } = desired.record.settings;
  return context.edit(desired, activity, ({ config, record }) => {
    const differences = diffSettings({ config, record }, desired.record).filter(
      ({ params }) => params,
    );
    const written = differences.filter(
      ({ impact, setting }) => which === 'all' || which === impact || which === setting,
    );
    const params = paramsOf(written);
    const { settings } = record;
    // The record keeps a removed option until the removal takes effect.
    if (which === 'vm' || written.length < differences.length) {
      const set = Object.entries(vm ?? {}).filter(([option]) => option in params);
      if (set.length === 0) return { params };
      const both = { ...settings.vm, ...Object.fromEntries(set) };
      return { params, record: { settings: { ...settings, vm: both } } };
    }
    return { params, record: { settings: { ...settings, cpu, cpuType, memoryMiB, vm } } };
  });
}

function updateConfigStep(desired: MatchedMachine): Step {
  return stepOf(desired, 'update-config', 'Change the settings', {}, async (context, activity) => {
    const which = configChanges(desired, 'reboot').length > 0 ? 'live' : 'all';
    if (isInUse(desired)) return writeSettings(desired, which, context, activity);
    // Shut down first, so that pending settings never look applied. A later step starts the guest.
    if (diffSettings(desired.existing, desired.record).some(({ impact }) => impact === 'reboot'))
      await shutDown(context, context.guest(desired), activity);
    await writeSettings(desired, 'all', context, activity);
  });
}

/** If Proxmox cannot grow a container's file system with its disk, it only logs the failure. */
function resizeOptions(name: string, activity: Activity): TaskOptions {
  const onLog = (line: string): void => {
    activity.log(line);
    if (line.includes("Failed to update the container's filesystem"))
      activity.warn(
        `The disk of ${name} grew, but you must grow its file system yourself: ${line}`,
      );
  };
  return { ...taskOptions(activity), onLog };
}

function growStep(desired: MatchedMachine): Step {
  const growsAtBoot = changesTo(desired, 'disk').some(({ impact }) => impact === 'reboot');
  const { diskGiB } = desired.record.settings;
  return stepOf(
    desired,
    'grow-disk',
    'Grow the disk',
    { after: ['update-config', 'boot', 'rejoin'] },
    async (context, activity) => {
      const { client } = context.session;
      const { ref, config, record } = await readOwned(
        client,
        context.guest(desired),
        activity.signal,
      );
      const disk = rootDiskOf(config);
      if (disk && disk.sizeGiB < diskGiB)
        await resizeDisk(client, ref, disk.slot, diskGiB, resizeOptions(record.name, activity));
      // Proxmox grows a container's file system itself.
      if (desired.system.type === 'vm' && !growsAtBoot)
        await growRootFileSystem(context.node(desired, activity).shell, activity);
      await context.edit(desired, activity, ({ record: { settings, unfinished = [] } }) => {
        const reboot = growsAtBoot && { unfinished: [...unfinished, 'reboot' as const] };
        return { record: { settings: { ...settings, diskGiB }, ...reboot } };
      });
    },
  );
}

export async function applyLabelsAndTaints(
  scope: ClusterScope,
  { machine }: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const api = await context.api(scope, activity);
  const labelsAndTaints = { ...machine.entry.settings, cluster: scope.cluster.spec.name };
  await askApi(`set the labels and taints of ${machine.name}`, activity, () =>
    setLabelsAndTaints(api, machine.name, labelsAndTaints, activity.signal),
  );
}

function labelStep(scope: ClusterScope, desired: MatchedMachine): Step {
  return stepOf(
    desired,
    'label-node',
    'Set the labels and taints',
    { after: ['rejoin'] },
    async (context, activity) => {
      await reachCluster(scope, context, activity);
      await applyLabelsAndTaints(scope, desired, context, activity);
      const { node } = desired.record.digests;
      await context.edit(desired, activity, ({ record }) => ({
        record: { digests: { ...record.digests, node } },
      }));
    },
  );
}

/** Kubernetes has already deleted the pods of a deleted Node, so there is nothing to drain. */
function rejoinStep(scope: ClusterScope, desired: MatchedMachine): Step {
  const isControlPlane = desired.machine.role === 'control-plane';
  const title = 'Restart the node to register it again';
  const step = stepOf(
    desired,
    'rejoin',
    title,
    { after: ['update-config'] },
    async (context, activity) => {
      const { client } = context.session;
      const api = await reachCluster(scope, context, activity);
      await shutDown(context, context.guest(desired), activity);
      await startMachine(client, context.guest(desired), activity);
      await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
      const state = awaitedNodeState(scope.cluster.spec.network);
      const { name, labels } = await awaitNode(api, desired.machine.name, state, activity);
      // A kubelet is not allowed to set this label on its own Node.
      if (isControlPlane && !(ROLE_LABEL in labels)) {
        const label = (): Promise<void> =>
          labelNode(api, name, { [ROLE_LABEL]: '' }, activity.signal);
        await askApi(`label ${name}`, activity, label);
      }
    },
  );
  if (isControlPlane) step.queue = { name: 'rejoining control planes', width: 1 };
  return step;
}

export function inPlaceSteps(scope: ClusterScope, desired: MatchedMachine): Step[] {
  const steps = [
    configChanges(desired, 'live').length > 0 && updateConfigStep(desired),
    hasChange(desired, 'disk') && growStep(desired),
    addDisksSteps(scope, desired),
    addNicsSteps(scope, desired),
    updateSystemSteps(scope, desired),
    hasChange(desired, 'registration') && rejoinStep(scope, desired),
    hasChange(desired, 'labelsAndTaints') && labelStep(scope, desired),
    hasChange(desired, 'connection', 'record', 'protect') && updateRecordStep(desired),
  ];
  return steps.flatMap((step) => step || []);
}
