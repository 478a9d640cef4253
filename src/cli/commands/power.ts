import { start as startCluster } from '../../operations/start';
import { stop as stopCluster } from '../../operations/stop';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export function stop(invocation: Invocation<OperationOptions>): Promise<boolean> {
  return perform(stopCluster, invocation);
}

export function start(invocation: Invocation<OperationOptions>): Promise<boolean> {
  return perform(startCluster, invocation);
}
