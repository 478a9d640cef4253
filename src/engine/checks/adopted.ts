/** Limits what a plan may do with an adopted container, which Slipway did not create. */
import type { Session } from '../../machines/access/session';
import { ADOPTION_PRIVILEGES } from '../../machines/container/adopted';
import type { ClusterSpec, Problem } from '../../spec/model';
import { machinesToDelete } from '../model/assignment';
import type { Plan } from '../model/plan';
import { checkPrivileges, onGuest, toConnect } from '../model/privileges';
import type { ClusterState } from '../observe/clusterState';
import { probeHostSsh } from '../observe/hosts';
import { impossible, problemsWith } from '../problems';

const hostSsh = problemsWith({ code: 'host-ssh' });

/** A replacement would need the container's VMID and address, which the container keeps. */
export function checkNotReplaced(spec: ClusterSpec, state: ClusterState): Problem[] {
  return machinesToDelete(spec, state.machines, state)
    .filter(({ record, isReplaced }) => record.adopted && isReplaced)
    .map(({ record: { name, vmid, leaving } }) => {
      const text = leaving
        ? `an earlier run began to give back ${name} (container ${vmid}). To finish giving it back, remove it from the spec and apply, or destroy the cluster.`
        : `${name} cannot be replaced, because Slipway did not create container ${vmid}. Remove it from the spec and apply, which gives the container back. Then add a new machine.`;
      return impossible(['name'], text);
    });
}

/** Deleting a machine needs only the API, but resetting a container needs SSH to its host. */
export async function checkGivingBack(
  session: Session,
  { machines: planned, cluster }: Plan,
  {
    machines,
    permissions,
    resources,
  }: Pick<ClusterState, 'machines' | 'permissions' | 'resources'>,
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const leaving = planned.filter(({ isAdopted, action }) => isAdopted && action === 'delete');
  const checks = leaving.map(async ({ name, vmid, host }) => {
    const pool = resources.guests.find((guest) => guest.vmid === vmid)?.pool;
    const settings = machines.find(({ ref }) => ref.vmid === vmid)?.record.settings;
    const needed = [
      ...onGuest(vmid, pool, ADOPTION_PRIVILEGES),
      ...(settings ? toConnect(settings) : []),
    ];
    const problems = checkPrivileges(needed, permissions);
    const ssh = await probeHostSsh(session, host, cluster, signal);
    if (!('fault' in ssh)) return problems;
    const message = `Giving back ${name} needs root SSH to ${host}. ${ssh.fault}`;
    return [...problems, hostSsh.error(['name'], message)];
  });
  return (await Promise.all(checks)).flat();
}
