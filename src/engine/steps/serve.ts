import type { Clientele, Peer, Service } from '../../services/service';
import type { Role } from '../../spec/model';
import { serviceDigest } from '../../services/digest';
import type { ObservedMachine } from '../observe/survey';
import { clienteleOf } from '../plan/clientele';
import { leavesEarly, type Blueprint, type Member } from '../plan/members';
import type { Step } from '../plan/types';
import { ADDRESSES_STEP, alsoAfter, stepId, stepOf } from './stepOf';

function alsoServing(clientele: Clientele, own: Role, guests: ObservedMachine[]): Clientele {
  const peersIn = (role: Role): Peer[] =>
    guests.flatMap(({ record: { name, address, ...record } }) =>
      record.role === role && address ? { name, address } : [],
    );
  return {
    ...clientele,
    siblings: [...clientele.siblings, ...peersIn(own)],
    controlPlanes: [...clientele.controlPlanes, ...peersIn('control-plane')],
  };
}

function serving(
  blueprint: Blueprint,
  member: Member,
  service: Service,
  lingering: ObservedMachine[],
): Step['run'] {
  return async (context, activity) => {
    const wanted = clienteleOf(blueprint, member, (other) => context.address(other));
    const machines = [
      ...blueprint.members.map(({ machine }) => machine),
      ...lingering.map(({ record }) => record),
    ];
    const needs = blueprint.distribution.networkServices?.needs(blueprint.cluster.spec, machines);
    const clientele = { ...alsoServing(wanted, member.machine.role, lingering), needs };
    await service.configure(context.node(member, activity).shell, clientele, activity);
    await context.edit(member, activity, ({ record }) => ({
      record: { stage: 'ready', digests: { ...record.digests, service: serviceDigest(clientele) } },
    }));
  };
}

/** Sets up a balancer or a database for the spec's control planes, and those that have yet to leave. */
export function serveStep(blueprint: Blueprint, member: Member, service: Service): Step {
  const lingering = blueprint.leavers.filter((leaver) => !leavesEarly(leaver));
  const run = serving(blueprint, member, service, lingering);
  const step = stepOf(member, 'serve', `Set up ${service.title}`, ['boot', 'eject'], run);
  // A database that is set up, with no control plane beside it, is known to have lost one.
  const tellsOfData = member.machine.role === 'database' || blueprint.cluster.spec.datastoreUrl;
  const founder = tellsOfData && blueprint.seed;
  return alsoAfter(step, ADDRESSES_STEP, ...(founder ? [stepId('create', founder)] : []));
}

export function finalServeStep(blueprint: Blueprint, member: Member, service: Service): Step {
  const run = serving(blueprint, member, service, []);
  return stepOf(member, 'serve-rest', 'Stop serving the machines that left', ['serve'], run);
}
