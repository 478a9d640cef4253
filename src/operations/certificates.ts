/** Lists a cluster's certificates, and renews them. */
import { distributionCalled } from '../distributions/registry';
import { checkSameCluster } from '../engine/checks/sameCluster';
import { withLinks } from '../engine/connections/guestLinks';
import { certificateWarnings, hasExpiredOnes, renewalsAmong } from '../engine/diff/certificates';
import { downControlPlanes } from '../engine/model/controlPlane';
import { matchedIn, type ObservedMachine } from '../engine/model/machines';
import { certificatesMethodOf, observeCertificates } from '../engine/observe/certificates';
import { discoverCluster } from '../engine/observe/clusterAccess';
import { keepingQuorum, QUORUM_AT_RISK } from '../engine/planner/certificates';
import { error, warning } from '../engine/problems';
import { brokenControlPlanes, renewalWork } from '../engine/schedule/certificates';
import { isDue, type Certificate } from '../kubernetes/certificates';
import type { Session } from '../machines/access/session';
import type { ClusterIdentity } from '../spec/identity';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { readClientCertificates } from './maintenance/clientCertificates';
import { refusal, rollingOutcome } from './maintenance/rolling';
import type { Operation } from './operation';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from './runningCluster';
import { certificateNotes } from './status/maintenance';
import { textsOf } from './status/notes';

export interface ListedCertificate {
  /** Null for a certificate on this computer. */
  machine: string | null;
  name: string;
  /** In ISO 8601. */
  expires: string;
  /** The certificate has expired, or expires soon enough to warn about. */
  due: boolean;
}

export interface CertificateList {
  certificates: ListedCertificate[];
  /** The machines whose certificates could not be read. */
  unknown: string[];
  notes: string[];
}

function listed(machine: string | null, certificate: Certificate): ListedCertificate {
  const { name, expires } = certificate;
  return { machine, name, expires: expires.toISOString(), due: isDue(certificate) };
}

function ownRotationOf([first]: ObservedMachine[]): string[] {
  const method = first && distributionCalled(first.record.cluster.distribution).certificates;
  return method && 'ownRotation' in method ? [method.ownRotation] : [];
}

/** Changes nothing, and needs no working API. */
export async function listCertificates(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<CertificateList> {
  const { machines, unverified } = await discoverCluster(session, cluster, activity.signal);
  const mismatches = cluster.spec ? checkSameCluster(cluster.spec, machines, 'read') : [];
  const mismatch = mismatches.find(({ severity }) => severity === 'error');
  if (mismatch) throw new SlipwayError(mismatch.message);
  if (machines.length + unverified.length === 0) {
    throw new SlipwayError(
      `${cluster.name} has no machines that the Proxmox user or token can see.`,
      {
        hint: 'Check the connection, or apply its spec first.',
      },
    );
  }
  const [nodes, clients] = await Promise.all([
    withLinks(session, (links) => observeCertificates(links, machines, activity)),
    readClientCertificates(session, machines),
  ]);
  const unasked = [
    ...machines
      .filter(({ record, running }) => !running && certificatesMethodOf(record))
      .map(({ record }) => record.name),
    ...unverified.map(({ guest }) => guest.name ?? String(guest.vmid)),
  ];
  const notRunning = `Slipway can read certificates only from running machines, so it skipped ${listInWords(unasked)}.`;
  return {
    certificates: [
      ...nodes.read.flatMap(({ machine, certificates }) =>
        certificates.map((one) => listed(machine, one)),
      ),
      ...clients.certificates.map((one) => listed(null, one)),
    ],
    unknown: [...nodes.unread.map(({ machine }) => machine), ...unasked],
    notes: [
      ...textsOf(certificateNotes(machines, nodes, clients)),
      ...(unasked.length > 0 ? [notRunning] : []),
      ...ownRotationOf(machines),
    ],
  };
}

async function renewNodes(
  session: Session,
  { scope, kubernetesFault }: RunningCluster,
  activity: Activity,
): Promise<PlannedWork> {
  const machines = matchedIn(scope);
  const existing = machines.map((desired) => desired.existing);
  const found = await withLinks(session, (links) => observeCertificates(links, existing, activity));
  const renewals = renewalsAmong(machines, found, 'all');
  const explainsFault = renewals.some(
    ({ desired, found }) =>
      desired.machine.role === 'control-plane' && (hasExpiredOnes(found) || found.isUnfinished),
  );
  // The API may be unreachable only from here, and restarts without it could break etcd's quorum.
  if (kubernetesFault && !explainsFault && found.read.length > 0)
    return refusal(
      `Slipway cannot query Kubernetes to check that the control-plane nodes can safely restart, and it found no expired certificate on them. ${kubernetesFault}`,
    );
  const broken = brokenControlPlanes(renewals, kubernetesFault !== undefined && explainsFault);
  const working = renewals.filter((one) => !broken.includes(one));
  const possible = keepingQuorum(scope, working);
  const postponed = working.filter((one) => !possible.includes(one));
  if (broken.length === 0 && postponed.length > 0)
    return refusal(
      `${QUORUM_AT_RISK} Bring ${listInWords(downControlPlanes(scope))} back up first.`,
    );
  const unreadControlPlanes = found.unread.filter(({ machine }) => {
    return existing.some(
      ({ record }) => record.name === machine && record.role === 'control-plane',
    );
  });
  const warnings = certificateWarnings({ ...found, unread: [] });
  const skipped = [
    ...found.unread.filter((one) => !unreadControlPlanes.includes(one)),
    ...postponed.map(({ found: { machine } }) => ({ machine, reason: QUORUM_AT_RISK })),
  ];
  return {
    ...renewalWork(scope, broken, possible),
    problems: [
      ...unreadControlPlanes.map(({ machine, reason }) =>
        error(['name'], `The certificates of ${machine} cannot be read. ${reason}`),
      ),
      ...warnings.map((message) => warning(['name'], message)),
    ],
    alsoSkipped: skipped.map(({ machine, reason }) => `${machine} is skipped. ${reason}`),
  };
}

function decide(
  session: Session,
  cluster: RunningCluster,
  activity: Activity,
): PlannedWork | Promise<PlannedWork> {
  const { distribution, joinTarget } = cluster.scope;
  const { name, join } = cluster.scope.cluster.spec;
  const method = distribution.certificates;
  if (!method) return refusal(`Slipway cannot renew the certificates of ${distribution.title}.`);
  if (join)
    return refusal(
      `Slipway does not manage the cluster at ${join.server}. Renew these machines' certificates in the same way as its administrator does, or take the cluster over.`,
    );
  if (!joinTarget)
    return refusal(`${name} has no running control plane. Use Start Cluster or \`slipway start\`.`);
  if ('renew' in method) return renewNodes(session, cluster, activity);
  if (method.whyNoNewKubeconfig)
    return refusal(`${method.ownRotation} ${method.whyNoNewKubeconfig}`);
  return { changes: [], steps: [], notes: [method.ownRotation], skipped: [] };
}

export const renewCertificates: Operation = {
  wording: {
    verb: 'Renew',
    doing: 'Renewing the certificates of',
    updateVerb: 'renew',
    planTitle: (cluster) => `Renew the certificates of ${cluster}?`,
    finished: (label, { changes }) =>
      changes.length > 0
        ? `The certificates of ${label} are renewed.`
        : `The nodes of ${label} need no certificate renewal.`,
  },
  leavesRunning: true,
  refreshesKubeconfig: true,
  plan: (target, activity) =>
    planOnRunningCluster(target, activity, {}, (cluster) =>
      decide(target.session, cluster, activity),
    ),
  outcome(plan, status) {
    const outcome = rollingOutcome(plan, status, 'renewed');
    if (plan.skipped?.length) return outcome;
    return { ...outcome, report: [renewCertificates.wording.finished(plan.cluster, plan)] };
  },
};
