import type { Distribution } from '../../distributions/distribution';
import type { SetupDocument } from '../../services/networkNeeds';
import { setupDocuments } from '../../services/setupDocuments';
import type { ClusterSpec } from '../../spec/model';
import { assignTo, isInitialized } from '../model/assignment';
import type { ObservedMachine } from '../model/machines';

/** What the user's own servers need, whenever the cluster's machines are about to change. */
export function setupFor(
  spec: ClusterSpec,
  distribution: Distribution,
  existing: ObservedMachine[],
): SetupDocument[] | undefined {
  const { address, external } = spec.api;
  if (!distribution.networkServices || !external || !address) return undefined;
  const { machines, surplus, problems } = assignTo(spec, existing);
  const isSettled = surplus.length === 0 && machines.every(({ existingName }) => existingName);
  if (problems.length > 0 || (isSettled && isInitialized(existing))) return undefined;
  return setupDocuments(spec.name, address, distribution.networkServices.needs(spec, machines));
}
