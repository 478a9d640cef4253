/** Reads whether a backup can be restored onto the existing machines. */
import type { LocalVolume } from '../../kubernetes/localVolumes';
import type { Session } from '../../machines/access/session';
import { SshAuthenticationError } from '../../net/errors';
import { answersTls } from '../../net/probe';
import { getStatus } from '../../proxmox/guests';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { describeInLine, throwIfCancelled } from '../../support/errors';
import { SECOND } from '../../support/wait';
import { withLinks, type GuestLinks } from '../connections/guestLinks';
import type { ObservedMachine } from '../model/machines';
import { markOf, type Restore } from '../model/restore';
import type { Answer, KubernetesState } from './kubernetes';

export interface NodeIdentity {
  machine: ObservedMachine;
  /** Undefined when it could not be read. */
  identity?: string;
  fault?: string;
  /** The machine is running, but no shell could be opened on it. */
  isSilent?: boolean;
}

export interface ObservedRestore extends Restore {
  /** One entry for each node that has not been reset yet. */
  identities: NodeIdentity[];
  /** Kubernetes responded, so the current state must be saved before it is replaced. */
  isReadable: boolean;
  /** The control planes that Proxmox's high availability would restart while they are erased. */
  haManaged: string[];
  /** A machine that is not ours responds at the address of the backup's control plane. */
  hasOriginal: boolean;
  /** Undefined when Kubernetes could not be queried. */
  localVolumes?: LocalVolume[];
}

async function readIdentity(
  links: GuestLinks,
  { method }: Restore,
  machine: ObservedMachine,
  activity: Activity,
): Promise<NodeIdentity> {
  const { record, running } = machine;
  if (record.restoring) return { machine, identity: record.restoring.identity };
  const node = links.guest(record, activity);
  let isSilent = false;
  try {
    if (record.ssh) {
      if (!running) return { machine, fault: 'It is stopped.' };
      isSilent = true;
      await node.shell.run(['true']).catch(async (error: unknown) => {
        if (!(error instanceof SshAuthenticationError)) throw error;
        // The plan installs this computer's key, or says why it cannot.
        isSilent = false;
        node.shell = await links.shellThroughProxmox(machine, activity);
      });
      isSilent = false;
    }
    return { machine, identity: await method.identityOn(node) };
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { machine, fault: describeInLine(error), isSilent };
  }
}

async function findHaManaged(
  { client }: Session,
  members: ObservedMachine[],
  { signal }: Activity,
): Promise<string[]> {
  const controlPlanes = members.filter(({ record }) => record.role === 'control-plane');
  const names = controlPlanes.map(async ({ ref, record }) =>
    (await getStatus(client, ref, signal)).isHaManaged ? [record.name] : [],
  );
  return (await Promise.all(names)).flat();
}

async function findOriginal(
  { guestDialer }: Session,
  { method: { discoveryPort }, backup }: Restore,
  machines: ObservedMachine[],
  { signal }: Activity,
): Promise<boolean> {
  const { address } = backup.facts;
  if (!discoveryPort || !address || machines.some(({ record }) => record.address === address))
    return false;
  const deadline = AbortSignal.any([AbortSignal.timeout(3 * SECOND), ...(signal ? [signal] : [])]);
  const answers = await answersTls(guestDialer, address, discoveryPort, deadline);
  throwIfCancelled(signal);
  return answers;
}

export async function observeRestore(
  session: Session,
  restore: Restore,
  { machines, kubernetes }: { machines: ObservedMachine[]; kubernetes?: Answer<KubernetesState> },
  activity: Activity,
): Promise<ObservedRestore> {
  const members = machines.filter(({ record }) => {
    const isMember = runsKubernetes(record.role) && record.stage !== 'created';
    return isMember && markOf(restore, record)?.stage === 'planned';
  });
  const [identities, haManaged, hasOriginal] = await Promise.all([
    withLinks(session, (links) =>
      Promise.all(members.map((machine) => readIdentity(links, restore, machine, activity))),
    ),
    restore.method.erasesControlPlanes ? findHaManaged(session, members, activity) : [],
    findOriginal(session, restore, machines, activity),
  ]);
  const state = kubernetes?.value;
  const read = { isReadable: state !== undefined, localVolumes: state?.localVolumes };
  return { ...restore, identities, haManaged, hasOriginal, ...read };
}
