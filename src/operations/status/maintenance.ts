/** Finds the machines that need new certificates or a reboot. This logs in to each machine. */
import { distributionCalled } from '../../distributions/registry';
import { withLinks, type GuestLinks } from '../../engine/connections/guestLinks';
import { certificateWarnings, describeDue, describeUnread } from '../../engine/diff/certificates';
import type { ObservedMachine } from '../../engine/model/machines';
import {
  askMachines,
  observeCertificates,
  type ClusterCertificates,
  type Unread,
} from '../../engine/observe/certificates';
import { RENEW_COMMAND, RENEW_ELSEWHERE } from '../../engine/planner/certificates';
import type { Session } from '../../machines/access/session';
import { whyRebootRequired } from '../../machines/rebootRequired';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import {
  describeDueClients,
  readClientCertificates,
  type ClientCertificates,
} from '../maintenance/clientCertificates';
import { asNotes, type Note } from './notes';

export interface Maintenance {
  /**
   * By machine name. Omits machines that could not be queried or that their distribution updates.
   */
  rebootRequired: Map<string, boolean>;
  notes: Note[];
}

interface Reading {
  certificates: ClusterCertificates;
  reboots: { read: (readonly [string, boolean])[]; unread: Unread[] };
}

const memories = new WeakMap<Session, Map<string, { readAt: number; reading: Reading }>>();

async function readMachines(
  links: GuestLinks,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<Reading> {
  const withApt = machines.filter(({ record: { role, cluster } }) => {
    if (!runsKubernetes(role)) return role !== 'bootstrap';
    return !distributionCalled(cluster.distribution).whyNoPatching;
  });
  const [certificates, reboots] = await Promise.all([
    observeCertificates(links, machines, activity),
    askMachines(links, withApt, activity, async (shell, record) => {
      return [record.name, (await whyRebootRequired(shell, record)) !== undefined] as const;
    }),
  ]);
  return { certificates, reboots };
}

async function recentReading(
  session: Session,
  machines: ObservedMachine[],
  maxAgeMs: number,
  activity: Activity,
): Promise<Reading> {
  const memory = memories.get(session) ?? new Map<string, { readAt: number; reading: Reading }>();
  memories.set(session, memory);
  const key = machines.map(({ record, running }) => [record.mac, record.stage, running]).join();
  const known = memory.get(key);
  if (known && Date.now() - known.readAt < maxAgeMs) return known.reading;
  const reading = await withLinks(session, (links) => readMachines(links, machines, activity));
  const isWhole = reading.certificates.unread.length + reading.reboots.unread.length === 0;
  if (isWhole) memory.set(key, { readAt: Date.now(), reading });
  else memory.delete(key);
  return reading;
}

export function certificateNotes(
  machines: ObservedMachine[],
  nodes: ClusterCertificates,
  clients: ClientCertificates,
): Note[] {
  const due = describeDue(nodes.read);
  const remedy = machines[0]?.record.cluster.joins ? RENEW_ELSEWHERE : `Use ${RENEW_COMMAND}.`;
  const unfinished = nodes.read.filter((one) => one.isUnfinished).map(({ machine }) => machine);
  // The kubeconfig is copied from a control plane, so a merge helps only after that is renewed.
  const clientRemedy = due ? remedy : 'Use Merge Kubeconfig or `slipway kubeconfig get`.';
  const renewal = [
    ...(due ? [`${due} ${remedy}`] : []),
    ...(unfinished.length > 0
      ? [`Renewing the certificates of ${listInWords(unfinished)} has not finished. ${remedy}`]
      : []),
  ];
  const renew = remedy === RENEW_ELSEWHERE ? undefined : 'renew-certificates';
  return [
    ...asNotes(renewal, renew),
    ...asNotes(
      describeDueClients(clients, machines, clientRemedy),
      due ? renew : 'merge-kubeconfig',
    ),
    ...asNotes([...certificateWarnings(nodes), ...clients.faults]),
  ];
}

function rebootNotes({ reboots, certificates }: Reading): Note[] {
  const names = reboots.read.filter(([, isRequired]) => isRequired).map(([name]) => name);
  const required = `Reboot required on ${listInWords(names)}. Use Patch Cluster or \`slipway patch\`.`;
  // Report an unreachable machine only once.
  const unread = reboots.unread.filter(
    ({ machine }) => !certificates.unread.some((other) => other.machine === machine),
  );
  return [
    ...asNotes(names.length > 0 ? [required] : [], 'patch'),
    ...asNotes(describeUnread('need for a reboot', unread)),
  ];
}

/** Reuses what this session read from the machines within the last `maxAgeMs`. */
export async function readMaintenance(
  session: Session,
  machines: ObservedMachine[],
  maxAgeMs: number,
  activity: Activity,
): Promise<Maintenance> {
  const [reading, clients] = await Promise.all([
    recentReading(session, machines, maxAgeMs, activity),
    readClientCertificates(session, machines),
  ]);
  return {
    rebootRequired: new Map(reading.reboots.read),
    notes: [...certificateNotes(machines, reading.certificates, clients), ...rebootNotes(reading)],
  };
}
