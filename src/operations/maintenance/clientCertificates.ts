/** The certificates in the user's own kubeconfig and talosconfig. */
import { distributionCalled } from '../../distributions/registry';
import { workstationOf } from '../../engine/connections/tools';
import type { ObservedMachine } from '../../engine/model/machines';
import { warning } from '../../engine/problems';
import { describeDate, hasExpired, isDue, type Certificate } from '../../kubernetes/certificates';
import type { Session } from '../../machines/access/session';
import type { Problem } from '../../spec/model';
import { messageOf } from '../../support/errors';
import { kubeconfigCertificate } from '../kubeconfig/cluster';

export interface ClientCertificates {
  certificates: Certificate[];
  /** Why a file could not be read. */
  faults: string[];
}

export async function readClientCertificates(
  session: Session,
  machines: ObservedMachine[],
): Promise<ClientCertificates> {
  const found: ClientCertificates = { certificates: [], faults: [] };
  const record = machines.find((one) => one.record.role === 'control-plane')?.record;
  if (!record) return found;
  const { ownConfig } = distributionCalled(record.cluster.distribution);
  const results = await Promise.allSettled([
    kubeconfigCertificate(session, record.cluster.name),
    ownConfig?.certificate(workstationOf(session), record),
  ]);
  for (const result of results) {
    if (result.status === 'rejected')
      found.faults.push(`A client certificate could not be checked. ${messageOf(result.reason)}`);
    else if (result.value) found.certificates.push(result.value);
  }
  return found;
}

/** One message for each certificate that is due. `remedy` is added if a merge would renew it. */
export function describeDueClients(
  { certificates }: ClientCertificates,
  machines: ObservedMachine[],
  remedy: string,
): string[] {
  const [first] = machines;
  const method = first && distributionCalled(first.record.cluster.distribution).certificates;
  const obstacle = method && 'ownRotation' in method ? method.whyNoNewKubeconfig : undefined;
  return certificates.filter(isDue).map((one) => {
    const expiry = `${hasExpired(one) ? 'expired' : 'expires'} ${describeDate(one.expires)}`;
    return `The certificate in your ${one.name} ${expiry}. ${obstacle ?? remedy}`;
  });
}

/** Warnings for the plan of an apply, which ends by merging the kubeconfig. */
export async function checkClientCertificates(
  session: Session,
  machines: ObservedMachine[],
): Promise<Problem[]> {
  const clients = await readClientCertificates(session, machines);
  const remedy =
    'Slipway replaces it after an apply, unless you have edited those credentials. In that case, use Merge Kubeconfig or `slipway kubeconfig get`, which ask first.';
  const due = describeDueClients(clients, machines, remedy);
  return due.map((message) => warning(['name'], message));
}
