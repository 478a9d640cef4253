/** Finds the nodes that need new certificates, and describes the renewals. */
import {
  describeDate,
  firstToExpire,
  hasExpired,
  isDue,
  type Certificate,
} from '../../kubernetes/certificates';
import { listInWords } from '../../support/format';
import { guestLabel, type MatchedMachine } from '../model/machines';
import type { Change } from '../model/plan';
import type { ClusterCertificates, MachineCertificates, Unread } from '../observe/certificates';

export interface Renewal {
  desired: MatchedMachine;
  found: MachineCertificates;
}

export function dueIn({ certificates }: MachineCertificates): Certificate[] {
  return certificates.filter((one) => one.renewedBy !== 'nobody' && isDue(one));
}

export function needsRenewal(found: MachineCertificates): boolean {
  return found.isUnfinished || dueIn(found).length > 0;
}

export function hasExpiredOnes(found: MachineCertificates): boolean {
  return dueIn(found).some(hasExpired);
}

/** `all` adds nodes with nothing due, unless they rotate all their certificates themselves. */
export function renewalsAmong(
  machines: MatchedMachine[],
  { read }: ClusterCertificates,
  which: 'due' | 'all',
): Renewal[] {
  return machines.flatMap((desired) => {
    const found = read.find(({ machine }) => machine === desired.existing.record.name);
    if (!found) return [];
    const hasOurs = found.certificates.some(({ renewedBy }) => renewedBy === 'slipway');
    return needsRenewal(found) || (which === 'all' && hasOurs) ? { desired, found } : [];
  });
}

export function describeRenewal({ desired, found }: Renewal): Change {
  const { record, ref } = desired.existing;
  const first = firstToExpire(found.certificates.filter((one) => one.renewedBy !== 'nobody'));
  const expiry = first
    ? `, which ${hasExpired(first) ? 'expired' : 'expire'} ${describeDate(first.expires)}`
    : '';
  const work = found.isUnfinished
    ? 'finish renewing its certificates'
    : `renew its certificates${expiry}`;
  const summary = `${guestLabel(record)} on ${ref.host}: ${work}. This restarts Kubernetes on the node, but not its pods`;
  return { action: 'update', target: record.name, summary, effect: 'restart' };
}

function namesIn(rows: { machine: string }[]): string {
  return listInWords(rows.map(({ machine }) => machine));
}

/** A sentence about the certificates that are due on these machines, if any. */
export function describeDue(read: MachineCertificates[]): string | undefined {
  const first = firstToExpire(read.flatMap(dueIn));
  if (!first) return undefined;
  const date = describeDate(first.expires);
  if (hasExpired(first))
    return `Certificates of ${namesIn(read.filter(hasExpiredOnes))} have expired, the first of them ${date}.`;
  const due = read.filter((found) => dueIn(found).length > 0);
  return `Certificates of ${namesIn(due)} expire soon, the first of them ${date}.`;
}

export function describeUnread(subject: string, unread: Unread[]): string[] {
  const [first] = unread;
  if (!first) return [];
  return [`The ${subject} of ${namesIn(unread)} could not be checked. ${first.reason}`];
}

/** Problems that renewal cannot fix: expiring certificate authorities and unreadable machines. */
export function certificateWarnings({ read, unread }: ClusterCertificates): string[] {
  const fixed = read.flatMap(({ certificates }) => certificates);
  const first = firstToExpire(fixed.filter((one) => one.renewedBy === 'nobody' && isDue(one)));
  const warnings = describeUnread('certificates', unread);
  if (!first) return warnings;
  const expiry = `${hasExpired(first) ? 'expired' : 'expires'} ${describeDate(first.expires)}`;
  return [
    `The certificate authority "${first.name}" ${expiry}, and Slipway cannot renew it. Rotate it as the upstream documentation describes, or move to a new cluster.`,
    ...warnings,
  ];
}
