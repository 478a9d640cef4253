/** Reads whether the machines that exist can take a backup. */
import type { LocalVolume } from '../../kubernetes/localVolumes';
import type { Session } from '../../machines/access/session';
import { SshAuthenticationError } from '../../net/errors';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { describeInLine, throwIfCancelled } from '../../support/errors';
import { withLinks, type GuestLinks } from '../connections/guestLinks';
import type { ObservedMachine } from '../model/machines';
import { markOf, type Restore } from '../model/restore';
import type { Answer, KubernetesState } from './kubernetes';

export interface NodeIdentity {
  machine: ObservedMachine;
  /** Undefined when it could not be read. */
  identity?: string;
  fault?: string;
  /** It runs, and no shell could be opened on it. */
  isSilent?: boolean;
}

export interface ObservedRestore extends Restore {
  /** Of each node that has yet to be reset. */
  identities: NodeIdentity[];
  /** Kubernetes answered, so the state that is replaced must be saved. */
  isReadable: boolean;
  /** Undefined when Kubernetes could not be asked. */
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
  const identities = await withLinks(session, (links) =>
    Promise.all(members.map((machine) => readIdentity(links, restore, machine, activity))),
  );
  const state = kubernetes?.value;
  const isReadable = state !== undefined;
  return { ...restore, identities, isReadable, localVolumes: state?.localVolumes };
}
