import { destroy as destroyCluster } from '../../operations/destroy';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export function destroy(invocation: Invocation<OperationOptions>): Promise<boolean> {
  return perform(destroyCluster, invocation);
}
