/** Reads the nodes' certificates over SSH, which works when the API does not. */
import { readCertificateFiles, type NodeCertificates } from '../../distributions/certificates';
import { distributionCalled } from '../../distributions/registry';
import type { Certificate } from '../../kubernetes/certificates';
import { WORK_FOLDER } from '../../machines/preparation';
import type { MachineRecord } from '../../machines/record';
import type { Shell } from '../../machines/shell';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import type { GuestLinks } from '../connections/guestLinks';
import type { ObservedMachine } from '../model/machines';

/** Created before a renewal, and deleted once the new certificates are confirmed in use. */
export const RENEWAL_MARKER = `${WORK_FOLDER}/renewing-certificates`;
/** Created after that marker, and deleted once the node's programs have been restarted. */
export const RESTART_MARKER = `${WORK_FOLDER}/restart-for-certificates`;

export interface MachineCertificates {
  machine: string;
  certificates: Certificate[];
  /** The files may be new while the running programs still use the old certificates. */
  isUnfinished: boolean;
  /** The renewal stopped before its restart had finished, so the node may be down. */
  needsRestart: boolean;
}

export interface Unread {
  machine: string;
  reason: string;
}

export interface ClusterCertificates {
  read: MachineCertificates[];
  unread: Unread[];
}

/** Undefined for a machine that has no certificates, or that rotates them itself. */
export function certificatesMethodOf(record: MachineRecord): NodeCertificates | undefined {
  const { certificates } = distributionCalled(record.cluster.distribution);
  const isRenewed = runsKubernetes(record.role) && certificates && 'renew' in certificates;
  return isRenewed ? certificates : undefined;
}

export async function readMachineCertificates(
  shell: Shell,
  record: MachineRecord,
): Promise<MachineCertificates> {
  const [certificates, isUnfinished] = await Promise.all([
    readCertificateFiles(shell, certificatesMethodOf(record)?.files(record) ?? []),
    shell.exists(RENEWAL_MARKER),
  ]);
  const needsRestart = isUnfinished && (await shell.exists(RESTART_MARKER));
  return { machine: record.name, certificates, isUnfinished, needsRestart };
}

/** Queries each machine that is running and set up. One failure does not stop the others. */
export async function askMachines<T>(
  links: GuestLinks,
  machines: ObservedMachine[],
  activity: Activity,
  ask: (shell: Shell, record: MachineRecord) => Promise<T>,
): Promise<{ read: T[]; unread: Unread[] }> {
  const asked = machines.filter(({ running, record }) => running && record.stage !== 'created');
  const answers = await Promise.all(
    asked.map(async ({ record }) => {
      try {
        return { read: [await ask(links.shell(record, activity), record)], unread: [] };
      } catch (error) {
        throwIfCancelled(activity.signal);
        return { read: [], unread: [{ machine: record.name, reason: messageOf(error) }] };
      }
    }),
  );
  return {
    read: answers.flatMap(({ read }) => read),
    unread: answers.flatMap(({ unread }) => unread),
  };
}

export function observeCertificates(
  links: GuestLinks,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<ClusterCertificates> {
  const nodes = machines.filter(({ record }) => certificatesMethodOf(record));
  return askMachines(links, nodes, activity, async (shell, record) => {
    const found = await readMachineCertificates(shell, record);
    if (found.certificates.length > 0 || found.isUnfinished) return found;
    throw new SlipwayError(`No certificates were found on ${record.name}.`);
  });
}
