/** The order in which a cluster with a bootstrap machine comes up, and that machine's end. */
import { deleteMachine } from '../../machines/power';
import { serviceFor } from '../../services/registry';
import { guestLabel, hostOf, inRole, stageOf, type Blueprint, type Member } from '../plan/members';
import type { Step, Work } from '../plan/types';
import { serveStep } from './serve';
import { alsoAfter, ENDPOINT_STEP, INSTALLER_STEP, LOGINS_STEP } from './stepOf';
import { stepId, stepOf, toolStepIds } from './stepOf';

/** What a node fetches its config from, or through, must be up before the node gets its drive. */
export function beforeSeeding(blueprint: Blueprint, { machine: { role } }: Member): string[] {
  if (!blueprint.distribution.bootstrapMachine) return [];
  const balancers = inRole(blueprint, 'balancer').map((member) => stepId('serve', member));
  if (role === 'worker') return [ENDPOINT_STEP];
  if (role === 'bootstrap') return [INSTALLER_STEP, ...balancers];
  const bootstraps = inRole(blueprint, 'bootstrap').map((member) => stepId('boot', member));
  return [INSTALLER_STEP, ...balancers, ...bootstraps];
}

/** The bootstrap cannot finish without any one of these, so waiting for it would be in vain. */
export function beforeFounding(
  { distribution, members, seed }: Blueprint,
  member: Member,
): string[] {
  if (!distribution.bootstrapMachine || member !== seed) return [];
  const needed = members.filter(({ machine }) => machine.role !== 'worker');
  return needed.map((other) => stepId('boot', other));
}

export function isSpent({ seed }: Blueprint, { machine }: Member): boolean {
  return machine.role === 'bootstrap' && seed !== undefined && stageOf(seed) !== 'created';
}

function installerStep({ cluster, distribution }: Blueprint): Step {
  return {
    id: INSTALLER_STEP,
    title: "Generate the cluster's configs",
    after: [LOGINS_STEP, ...toolStepIds(distribution.tools?.(cluster) ?? [])],
    async run(context, activity) {
      await distribution.bootstrapMachine?.prepare(
        cluster,
        await context.supplies(cluster.spec, activity),
      );
    },
  };
}

function unlistSteps(blueprint: Blueprint, bootstrap: Member, after: string[]): Step[] {
  const members = blueprint.members.filter((member) => member !== bootstrap);
  return inRole(blueprint, 'balancer').flatMap((balancer) => {
    const service = serviceFor(balancer.machine.role);
    if (!service) return [];
    const serve = serveStep({ ...blueprint, members }, balancer, service);
    const id = stepId('unlist', balancer);
    return { ...alsoAfter(serve, serve.id, ...after), id, title: 'Drop the bootstrap machine' };
  });
}

export function bootstrapWork(blueprint: Blueprint): Work {
  const [bootstrap] = inRole(blueprint, 'bootstrap');
  const { seed } = blueprint;
  if (!bootstrap || !seed) return { changes: [], steps: [] };

  const founded = [stepId('join', seed)];
  const unlisting = unlistSteps(blueprint, bootstrap, founded);
  const retire = stepOf(bootstrap, 'retire', 'Delete it', ['eject'], (context, activity) =>
    deleteMachine(context.session.client, context.guest(bootstrap), activity),
  );
  const steps = [...unlisting, alsoAfter(retire, ...founded, ...unlisting.map(({ id }) => id))];
  if (!isSpent(blueprint, bootstrap))
    return { changes: [], steps: [installerStep(blueprint), ...steps] };
  const summary = `${guestLabel(bootstrap.record)} on ${hostOf(bootstrap)}: remove it, since it has done its work`;
  return { changes: [{ action: 'update', target: bootstrap.machine.name, summary }], steps };
}
