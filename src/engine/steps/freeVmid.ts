/** Nothing reserves a VMID between planning and creation, so a run may have to use another. */
import type { OwnedGuest } from '../../machines/owned';
import { isVmidTaken } from '../../proxmox/errors';
import { hadWorkerFailure } from '../../proxmox/transient';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { ClusterScope, NewMachine } from '../model/machines';
import type { StepContext } from '../model/stepContext';
import { findFreeVmid } from '../observe/vmids';

export interface CreateJob {
  scope: ClusterScope;
  desired: NewMachine;
  context: StepContext;
  activity: Activity;
}

/** The machine was not created. */
export class VmidTakenError extends SlipwayError {}

const MAX_ATTEMPTS = 10;

function isNamedIn({ pools }: ClusterSpec, vmid: number): boolean {
  return pools.some(({ entries }) => entries.some((entry) => entry.vmid === vmid));
}

/** What happened to the VMID, and what the user can do about the guest that holds it. */
function explain({ record, placement }: NewMachine, error: unknown): [string, string?] {
  const { vmid, name, settings } = record;
  // A create call writes a locked config before it starts its task. A clone writes it in the task.
  if (placement.clone || !hadWorkerFailure(error))
    return [`Another guest took the VMID ${vmid} before Slipway could create ${name}.`];
  const program = settings.type === 'vm' ? 'qm' : 'pct';
  const host = placement.host.name;
  return [
    `Proxmox failed to start creating ${name}, and left guest ${vmid} on ${host} empty and locked.`,
    `To remove it, run \`${program} unlock ${vmid} && ${program} destroy ${vmid}\` as root on ${host}.`,
  ];
}

/** `create` reads the VMID from the machine's record, and is called again if the VMID changes. */
export async function withFreeVmid(
  { scope, desired, context, activity }: CreateJob,
  create: () => Promise<OwnedGuest>,
): Promise<OwnedGuest> {
  const { cluster, desiredMachines, toRemove } = scope;
  const isReserved = (vmid: number): boolean =>
    [...desiredMachines, ...toRemove].some(({ record }) => record.vmid === vmid);
  for (let attempt = 1; ; attempt++) {
    try {
      return await create();
    } catch (error) {
      if (!isVmidTaken(error)) throw error;
      const { name, vmid: taken } = desired.record;
      const [fact, removal] = explain(desired, error);
      if (isNamedIn(cluster.spec, taken)) {
        const remedy = removal ?? `Change or remove the \`vmid\` of ${name} in the spec.`;
        throw new VmidTakenError(fact, { hint: `${remedy} Then apply again.` });
      }
      if (attempt === MAX_ATTEMPTS) {
        const remedy = removal ?? 'Set `proxmox.firstVmid` to a range that nothing else uses.';
        throw new VmidTakenError(fact, { hint: `${remedy} Then apply again.` });
      }
      const { client } = context.session;
      const vmid = await findFreeVmid(client, cluster.spec, isReserved, activity.signal);
      context.changeVmid(desired, vmid);
      // Only a replacement has a VMID in its entry that the spec does not set.
      const isHandedOn = desired.machine.entry.vmid === taken;
      const jobs =
        isHandedOn && `Backup jobs and HA entries for VMID ${taken} do not cover the new guest.`;
      activity.warn(
        [fact, `${name} uses the VMID ${vmid} instead.`, jobs, removal].filter(Boolean).join(' '),
      );
    }
  }
}
