import type { Distribution } from '../../distributions/distribution';
import type { SetupDocument } from '../../services/networkNeeds';
import { setupDocuments } from '../../services/setupDocuments';
import type { ClusterSpec } from '../../spec/model';
import { assignWith, isInitialized } from '../model/assignment';
import type { ClusterState } from '../observe/clusterState';

/** The setup that the user's own servers need when the cluster's machines are about to change. */
export function setupFor(
  spec: ClusterSpec,
  distribution: Distribution,
  state: ClusterState,
): SetupDocument[] | undefined {
  const { address, external } = spec.api;
  if (!distribution.networkServices || !external || !address) return undefined;
  const { machines, surplus, problems } = assignWith(spec, state.machines, state);
  const isSettled = surplus.length === 0 && machines.every(({ existingName }) => existingName);
  if (problems.length > 0 || (isSettled && isInitialized(state.machines))) return undefined;
  return setupDocuments(spec.name, address, distribution.networkServices.needs(spec, machines));
}
