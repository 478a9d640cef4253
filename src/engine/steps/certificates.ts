/** Renews one node's certificates. */
import { unitsOf } from '../../distributions/units';
import type { Certificate } from '../../kubernetes/certificates';
import { awaitUnits } from '../../machines/awaitUnits';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { dueIn, needsRenewal, type Renewal } from '../diff/certificates';
import { inRole, type ClusterScope } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import {
  certificatesMethodOf,
  readMachineCertificates,
  RENEWAL_MARKER,
  RESTART_MARKER,
  type MachineCertificates,
} from '../observe/certificates';
import { awaitHealthy, controlPlaneFaults } from './health';
import { stepOf } from './stepOf';

interface Job extends Renewal {
  scope: ClusterScope;
  /** Fixed when `found` was read, because a short-lived certificate may fall due during the run. */
  due: Certificate[];
  context: StepContext;
  activity: Activity;
}

function readAgain({ desired, context, activity }: Omit<Job, 'due'>): Promise<MachineCertificates> {
  const { shell, record } = context.node(desired, activity);
  return readMachineCertificates(shell, record);
}

/** Reads the certificates again, because the plan may have waited a while for confirmation. */
async function asItIsNow(job: Omit<Job, 'due'>): Promise<Job> {
  const found = await readAgain(job);
  return { ...job, found, due: dueIn(found) };
}

async function renew({ scope, desired, due, context, activity }: Job): Promise<void> {
  const node = context.node(desired, activity);
  const isControlPlane = desired.machine.role === 'control-plane';
  const issuer = isControlPlane ? node : context.node(scope.joinTarget ?? desired, activity);
  const { version } = node.record.cluster;
  const cluster = { ...scope.cluster, version, apiAddress: context.apiAddress(scope) };
  for (const path of [RENEWAL_MARKER, RESTART_MARKER])
    await node.shell.writeFile({ path, content: '', mode: '0600' });
  activity.status('Renewing');
  const job = { cluster, node, issuer, due, activity };
  await certificatesMethodOf(node.record)?.renew(job);
  await node.shell.run(['rm', '-f', RESTART_MARKER]);
}

function awaitNewCertificates(job: Job): Promise<void> {
  const { found, activity } = job;
  const wait = {
    what: `${found.machine} to have new certificates`,
    timeoutMs: 5 * MINUTE,
    hint: `Slipway stopped before the next machine. Check the journal of ${unitsOf(job.desired.record)[0]} on ${found.machine}, then run the same command again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
  const old = new Set(found.certificates.map(({ fingerprint }) => fingerprint));
  // Some certificates are deleted first, and recreated only when their program starts.
  const awaited = found.certificates.filter(({ renewedBy }) => renewedBy === 'slipway');
  return waitFor(wait, async () => {
    const { certificates } = await readAgain(job);
    const present = certificates.map(({ name }) => name);
    const renewed = certificates.filter((one) => !old.has(one.fingerprint)).map(({ name }) => name);
    const lacking =
      awaited.find(({ name }) => !present.includes(name)) ??
      job.due.find(({ name }) => !renewed.includes(name));
    if (lacking) return new NotYet(`${lacking.name} has not been renewed.`);
    return renewed.length > 0 ? undefined : new NotYet('No certificate has been renewed.');
  });
}

/** Does not wait for other workers, because the rest could expire while one is unhealthy. */
async function confirm(job: Job): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { shell, record } = context.node(desired, activity);
  await awaitNewCertificates(job);
  await awaitUnits(shell, unitsOf(record), activity);
  // The run's own credentials may be among those that expire.
  context.forgetAccess();
  await awaitHealthy(
    scope,
    [...new Set([...inRole(scope, 'control-plane'), desired])],
    context,
    activity,
  );
  await shell.run(['rm', '-f', RENEWAL_MARKER]);
}

/** Does not wait if this control plane is already down, because the renewal may repair it. */
async function awaitOtherControlPlanes({ scope, desired, context, activity }: Job): Promise<void> {
  const { record } = context.guest(desired);
  if (record.role === 'control-plane') {
    const faults = await controlPlaneFaults(scope, [record], context, activity);
    if (faults.length > 0) return;
  }
  const others = inRole(scope, 'control-plane').filter((other) => other !== desired);
  await awaitHealthy(scope, others, context, activity);
}

/** For a working cluster. With `due`, it skips a node that an upgrade has just renewed. */
export function renewalStep(scope: ClusterScope, renewal: Renewal, which: 'due' | 'all'): Step {
  const run: Step['run'] = async (context, activity) => {
    const job = await asItIsNow({ ...renewal, scope, context, activity });
    if (which === 'due' && !needsRenewal(job.found)) return;
    await awaitOtherControlPlanes(job);
    await renew(job);
    await confirm(job);
  };
  return stepOf(renewal.desired, 'renew-certificates', 'Renew the certificates', {}, run);
}

/** For a cluster that is down, and recovers only after several nodes have been renewed. */
export function recoverySteps(
  scope: ClusterScope,
  renewal: Renewal,
): { renewal: Step; confirmation: Step } {
  const { desired } = renewal;
  const due = dueIn(renewal.found);
  const renewNow: Step['run'] = async (context, activity) =>
    renew(await asItIsNow({ ...renewal, scope, context, activity }));
  const confirmLater: Step['run'] = (context, activity) =>
    confirm({ ...renewal, due, scope, context, activity });
  return {
    renewal: stepOf(desired, 'renew-certificates', 'Renew the certificates', {}, renewNow),
    confirmation: stepOf(desired, 'ready', 'Wait until the node is healthy', {}, confirmLater),
  };
}
