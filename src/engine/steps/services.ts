import { serviceDigest } from '../../services/digest';
import type { NetworkedMachine } from '../../services/networkNeeds';
import { serviceFor } from '../../services/registry';
import type { Backends, Peer, Service } from '../../services/service';
import type { Role } from '../../spec/model';
import { backendsOf } from '../model/backends';
import {
  leavesEarly,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
  type ObservedMachine,
} from '../model/machines';
import type { Step } from '../model/plan';
import { stepOf } from './stepOf';
import { afterConfiguring } from './writtenConfigs';

function alsoServing(backends: Backends, own: Role, others: NetworkedMachine[]): Backends {
  const peersIn = (wanted: Role): Peer[] =>
    others.flatMap(({ name, role, address }) =>
      role === wanted && address ? { name, address } : [],
    );
  return {
    ...backends,
    siblings: [...backends.siblings, ...peersIn(own)],
    controlPlanes: [...backends.controlPlanes, ...peersIn('control-plane')],
  };
}

function serving(
  scope: ClusterScope,
  desired: DesiredMachine,
  service: Service,
  leaving: ObservedMachine[],
): Step['run'] {
  return async (context, activity) => {
    const wanted = backendsOf(scope, desired, (other) => context.address(other));
    const others = [...leaving.map(({ record }) => record), ...scope.untouched];
    const machines = [...scope.desiredMachines.map(({ machine }) => machine), ...others];
    const needs = scope.distribution.networkServices?.needs(scope.cluster.spec, machines);
    const backends = { ...alsoServing(wanted, desired.machine.role, others), needs };
    // After creation, the password changes only together with the control planes.
    const isNew = desired.machine.role === 'database' && stageOf(desired) === 'created';
    const secrets = isNew ? await context.secrets(scope.cluster.spec, activity) : undefined;
    const { shell } = context.node(desired, activity);
    await service.configure(shell, backends, activity, secrets?.datastorePassword);
    const written = await afterConfiguring(service, backends);
    await context.edit(desired, activity, ({ record }) => ({
      record: {
        ...written,
        stage: 'ready',
        digests: { ...record.digests, service: serviceDigest(backends) },
      },
    }));
  };
}

/** Configures a service for the spec's control planes, and for those not yet removed. */
export function configureServiceStep(
  scope: ClusterScope,
  desired: DesiredMachine,
  service: Service,
): Step {
  const leaving = scope.toRemove.filter((removed) => !leavesEarly(removed));
  const run = serving(scope, desired, service, leaving);
  const title = `Set up ${service.title}`;
  return stepOf(desired, 'configure-service', title, { after: ['boot', 'eject'] }, run);
}

/** Stops each load balancer and database from serving the machines that were removed. */
export function removeBackendsSteps(
  scope: ClusterScope,
  kind: 'remove-backends' | 'remove-bootstrap-backend',
  title: string,
): Step[] {
  return scope.desiredMachines.flatMap((desired) => {
    const service = serviceFor(desired.machine.role);
    if (!service) return [];
    // The bootstrap machine may be deleted while machines that await removal are still in service.
    const leaving =
      kind === 'remove-backends' ? [] : scope.toRemove.filter((one) => !leavesEarly(one));
    const run = serving(scope, desired, service, leaving);
    return stepOf(desired, kind, title, { after: ['configure-service'] }, run);
  });
}
