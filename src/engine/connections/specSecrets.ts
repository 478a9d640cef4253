import { distributionCalled } from '../../distributions/registry';
import type { Session } from '../../machines/access/session';
import type { ClusterSpec } from '../../spec/model';
import type { SecretReader } from '../../tools/secretReader';

/** Tells the session where the spec keeps the cluster's secrets, which are read on demand. */
export function offerSpecSecrets(session: Session, spec: ClusterSpec, reader: SecretReader): void {
  const secret = distributionCalled(spec.distribution).secrets?.inSpec?.(spec);
  if (secret) session.specSecrets.set(spec.name, (activity) => reader.read(secret, activity));
  else session.specSecrets.delete(spec.name);
}
