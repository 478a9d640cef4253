/**
 * A replaced machine's record is deleted with its guest. Until the replacement is ready, another
 * machine's record holds its identity and jobs, so that a failed run can be resumed.
 */
import { editOwned, type OwnedState, type GuestEdit } from '../../machines/owned';
import type { Replacement } from '../../machines/record';
import { taskOptions } from '../../machines/taskOptions';
import { ProxmoxError } from '../../proxmox/errors';
import {
  addHaResource,
  addReplicationJob,
  removeHaResource,
  removeReplicationJob,
} from '../../proxmox/jobs';
import type { Activity } from '../../support/activity';
import { messageOf } from '../../support/errors';
import { jobsOf } from '../diff/guestJobs';
import { replacementsIn } from '../model/assignment';
import type { ObservedMachine, ClusterScope, DesiredMachine } from '../model/machines';
import { combine, type Change, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { ClusterState } from '../observe/clusterState';
import { removalKey, machineKey } from './stepOf';

function without(name: string, { record }: OwnedState): Replacement[] {
  return record.replacing?.filter((other) => other.name !== name) ?? [];
}

function replacementOf(
  scope: ClusterScope,
  removed: ObservedMachine,
  state: ClusterState,
): Replacement {
  const { name, pool, vmid, mac, ipv6, nics, requestedHost, awaitsReplacement, dhcp } =
    removed.record;
  const { address, prefix } = dhcp ?? removed.record;
  const jobs = jobsOf(scope.cluster.spec, removed, state);
  // An earlier run may already have removed the jobs.
  const earlier = replacementsIn(state.machines).find((other) => other.name === name);
  const ha = jobs.ha ?? earlier?.ha;
  const listed = [...(earlier?.replication ?? []), ...jobs.replication];
  const replication = [...new Map(listed.map((job) => [job.id, job])).values()];
  return {
    name,
    pool,
    vmid,
    mac,
    address,
    prefix,
    ipv6,
    nics,
    requestedHost,
    awaitsReplacement,
    ha,
    replication,
  };
}

function recordingStep(
  removed: ObservedMachine,
  replacement: Replacement,
  holder: DesiredMachine | undefined,
): Step {
  return {
    key: removalKey('record-replacement', removed),
    title: 'Record the replacement',
    machine: replacement.name,
    async run(context, activity) {
      if (holder) {
        await context.edit(holder, activity, (current) => ({
          record: { replacing: [...without(replacement.name, current), replacement] },
        }));
      }
      const { client } = context.session;
      const { ha, replication = [] } = replacement;
      if (ha?.sid) await removeHaResource(client, ha.sid, taskOptions(activity));
      for (const { id = '' } of replication)
        await removeReplicationJob(client, id, taskOptions(activity));
    },
  };
}

async function restoreJobs(
  { name, ha, replication = [] }: Replacement,
  vmid: number,
  { session: { client } }: StepContext,
  activity: Activity,
): Promise<void> {
  // Proxmox may reject a job, such as replication to the machine's new host. That must not block
  // every later run.
  const warnOf = (what: string) => (error: unknown) => {
    if (!(error instanceof ProxmoxError)) throw error;
    activity.warn(
      `The new ${name} could not be added to ${what}. Add it in Proxmox. ${messageOf(error)}`,
    );
  };
  const renumbered = (id = ''): string => id.replace(/\d+/, String(vmid));
  for (const job of replication) {
    const settings = { ...job, id: renumbered(job.id) };
    await addReplicationJob(client, settings, taskOptions(activity)).catch(
      warnOf(`the replication job ${job.id}`),
    );
  }
  if (!ha) return;
  // Any other state would stop the machine that this run has just started.
  const state = ha.state === 'ignored' ? 'ignored' : 'started';
  await addHaResource(
    client,
    { ...ha, sid: renumbered(ha.sid), state },
    taskOptions(activity),
  ).catch(warnOf('high availability'));
}

function finishingStep(scope: ClusterScope, replacement: Replacement): Step {
  const { name } = replacement;
  const successor = scope.desiredMachines.find(({ machine }) => machine.name === name);
  const kinds = ['create', 'eject', 'ready', 'configure-service'] as const;
  return {
    key: { kind: 'finish-replacement', target: name },
    title: 'Finish the replacement',
    machine: successor && name,
    after: successor ? kinds.map((kind) => machineKey(kind, successor)) : [],
    async run(context, activity) {
      const vmid = successor && context.guest(successor).ref.vmid;
      if (vmid) await restoreJobs(replacement, vmid, context, activity);
      if (vmid && vmid !== replacement.vmid) {
        activity.warn(
          `${name} was guest ${replacement.vmid} and is now guest ${vmid}. Correct the backup jobs and HA rules that list it.`,
        );
      }
      const forget = (current: OwnedState): GuestEdit => {
        const rest = without(name, current);
        return { record: { replacing: rest.length > 0 ? rest : undefined } };
      };
      for (const guest of scope.desiredMachines.flatMap(
        (desired) => context.findGuest(desired) ?? [],
      )) {
        if (guest.record.replacing)
          await editOwned(context.session.client, guest, forget, activity.signal);
      }
    },
  };
}

function resumed(replacement: Replacement, scope: ClusterScope): Work {
  const { name, ha, replication = [] } = replacement;
  const isWanted = scope.desiredMachines.some(({ machine }) => machine.name === name);
  const summary = 'Restore the replication jobs and HA settings that it had before it was replaced';
  const change: Change = { action: 'update', target: name, summary, effect: 'live' };
  const hasJobs = ha !== undefined || replication.length > 0;
  const steps = [finishingStep(scope, replacement)];
  return { changes: isWanted && hasJobs ? [change] : [], steps };
}

export function replacementWork(scope: ClusterScope, state: ClusterState): Work {
  const { joinTarget, desiredMachines, toRemove } = scope;
  const holder = joinTarget?.existing
    ? joinTarget
    : desiredMachines.find(({ existing }) => existing);
  const replaced = toRemove.filter(({ isReplaced }) => isReplaced);
  const steps = replaced.flatMap((removed) => {
    const replacement = replacementOf(scope, removed, state);
    const recording = recordingStep(removed, replacement, holder);
    return [recording, { ...finishingStep(scope, replacement), needs: [recording.key] }];
  });
  const isPartial = scope.isLimited === true || scope.untouched.length > 0;
  const unfinished = replacementsIn(state.machines).filter(({ name }) => {
    // A replacement that this run skips still needs its recorded entry.
    const isLeftOut = isPartial && !desiredMachines.some(({ machine }) => machine.name === name);
    return !isLeftOut && !replaced.some(({ record }) => record.name === name);
  });
  return combine([{ changes: [], steps }, ...unfinished.map((one) => resumed(one, scope))]);
}
