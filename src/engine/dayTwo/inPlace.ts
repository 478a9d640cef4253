/** The changes that a machine takes without leaving service. */
import { markNode } from '../../kubernetes/marks';
import { labelNode } from '../../kubernetes/nodes';
import { awaitNode, patiently } from '../../kubernetes/waits';
import { growRootFileSystem } from '../../machines/growRoot';
import { readOwned } from '../../machines/owned';
import { shutDownMachine, startMachine } from '../../machines/power';
import { differencesOf, rootDiskOf } from '../../machines/sizing';
import { taskOptions } from '../../machines/taskOptions';
import { resizeDisk } from '../../proxmox/guests';
import type { TaskOptions } from '../../proxmox/tasks';
import type { Activity } from '../../support/activity';
import type { Blueprint, ExistingMember, Member } from '../plan/members';
import type { Step } from '../plan/types';
import { shutDownFromInside } from '../power/shutdown';
import type { RunContext } from '../run/context';
import { alsoAfter, stepOf } from '../steps/stepOf';
import { isInUse, type Alterations } from './alterations';
import { askApi } from './cordon';
import { afterClusterStarts, reachCluster } from './health';

const ROLE_LABEL = 'node-role.kubernetes.io/control-plane';

/** Compares again, since the plan may be old. */
export function writeSettings(
  member: ExistingMember,
  which: 'all' | 'live',
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const { cpu, cpuType, memoryMiB } = member.record.settings;
  return context.edit(member, activity, ({ config, record }) => {
    const differences = differencesOf(config, member.record);
    const written = differences.filter(({ needsRestart }) => which === 'all' || !needsRestart);
    const params = Object.fromEntries(written.flatMap(({ params }) => Object.entries(params)));
    if (written.length < differences.length) return { params };
    return { params, record: { settings: { ...record.settings, cpu, cpuType, memoryMiB } } };
  });
}

function mendStep({ member, settings, settingsForRestart }: Alterations): Step {
  return stepOf(member, 'mend', 'Change its settings', [], async (context, activity) => {
    const which = settingsForRestart.length > 0 ? 'live' : 'all';
    if (isInUse(member)) return writeSettings(member, which, context, activity);
    // Off first, so that settings never look as if they were in force. A later step starts it.
    if (settings.some(({ needsRestart }) => needsRestart)) {
      await shutDownFromInside(context, context.guest(member), activity);
      await shutDownMachine(context.session.client, context.guest(member), activity);
    }
    await writeSettings(member, 'all', context, activity);
  });
}

/** Proxmox only logs it when a container's file system does not follow its disk. */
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

function growStep({ member, growsAtBoot }: Alterations): Step {
  const { diskGiB } = member.record.settings;
  return stepOf(
    member,
    'grow',
    'Grow its disk',
    ['mend', 'boot', 'rejoin'],
    async (context, activity) => {
      const { client } = context.session;
      const { ref, config, record } = await readOwned(
        client,
        context.guest(member),
        activity.signal,
      );
      const disk = rootDiskOf(config);
      if (disk && disk.sizeGiB < diskGiB)
        await resizeDisk(client, ref, disk.slot, diskGiB, resizeOptions(record.name, activity));
      // Proxmox grows a container's file system itself.
      if (member.system.type === 'vm' && !growsAtBoot)
        await growRootFileSystem(context.node(member, activity).shell, activity);
      await context.edit(member, activity, ({ record: { settings, unfinished = [] } }) => {
        const reboot = growsAtBoot && { unfinished: [...unfinished, 'reboot' as const] };
        return { record: { settings: { ...settings, diskGiB }, ...reboot } };
      });
    },
  );
}

export async function applyMarks(
  blueprint: Blueprint,
  { machine }: Member,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const api = await context.api(blueprint, activity);
  const marks = { ...machine.entry.settings, cluster: blueprint.cluster.spec.name };
  const wait = {
    what: `the API to take the labels and taints of ${machine.name}`,
    hint: 'Check the cluster with `slipway status`, then apply again.',
  };
  await patiently(wait, activity, () => markNode(api, machine.name, marks, activity.signal));
}

function markStep(blueprint: Blueprint, { member }: Alterations): Step {
  const step = stepOf(
    member,
    'mark',
    'Set its labels and taints',
    ['rejoin'],
    async (context, activity) => {
      await reachCluster(blueprint, context, activity);
      await applyMarks(blueprint, member, context, activity);
      const { node } = member.record.digests;
      await context.edit(member, activity, ({ record }) => ({
        record: { digests: { ...record.digests, node } },
      }));
    },
  );
  return alsoAfter(step, ...afterClusterStarts(blueprint));
}

/** Kubernetes has deleted the pods of a Node that is gone, so there is nothing to drain. */
function rejoinStep(blueprint: Blueprint, { member }: Alterations): Step {
  const isControlPlane = member.machine.role === 'control-plane';
  const title = 'Restart it, so that it registers again';
  const step = stepOf(member, 'rejoin', title, ['mend'], async (context, activity) => {
    const { client } = context.session;
    const api = await reachCluster(blueprint, context, activity);
    await shutDownFromInside(context, context.guest(member), activity);
    await shutDownMachine(client, context.guest(member), activity);
    await startMachine(client, context.guest(member), activity);
    await member.system.awaitFirstBoot(context.node(member, activity), activity);
    const state = blueprint.cluster.spec.network.cni === 'none' ? 'registered' : 'Ready';
    const { name, labels } = await awaitNode(api, member.machine.name, state, activity);
    // A kubelet may not give its own Node this label.
    if (isControlPlane && !(ROLE_LABEL in labels)) {
      const label = (): Promise<void> =>
        labelNode(api, name, { [ROLE_LABEL]: '' }, activity.signal);
      await askApi(`label ${name}`, activity, label);
    }
  });
  if (isControlPlane) step.queue = { name: 'rejoining control planes', width: 1 };
  return alsoAfter(step, ...afterClusterStarts(blueprint));
}

export function inPlaceSteps(blueprint: Blueprint, alterations: Alterations): Step[] {
  const steps = [
    alterations.settings.length > 0 && mendStep(alterations),
    alterations.growsDisk && growStep(alterations),
    alterations.rejoins && rejoinStep(blueprint, alterations),
    alterations.marks && markStep(blueprint, alterations),
  ];
  return steps.flatMap((step) => step || []);
}
