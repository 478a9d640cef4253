/** A bootstrap machine belongs to a cluster only until its control planes run by themselves. */
import type { ClusterSpec } from '../../spec/model';
import type { ObservedMachine } from '../observe/discovery';

export function isInitialized(machines: ObservedMachine[]): boolean {
  return machines.some(
    ({ record }) => record.role === 'control-plane' && record.stage !== 'created',
  );
}

export function withoutSpentBootstrap(spec: ClusterSpec, machines: ObservedMachine[]): ClusterSpec {
  const isLeft = machines.some(({ record }) => record.role === 'bootstrap');
  if (isLeft || !isInitialized(machines)) return spec;
  return { ...spec, pools: spec.pools.filter(({ role }) => role !== 'bootstrap') };
}
