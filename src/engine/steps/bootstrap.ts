/** The order in which a cluster with a bootstrap machine comes up, and that machine's end. */
import { deleteMachine } from '../../machines/power';
import { serviceFor } from '../../services/registry';
import {
  guestLabel,
  hostOf,
  inRole,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
} from '../plan/members';
import type { Step, Work } from '../plan/types';
import { serveStep } from './serve';
import { alsoAfter, ENDPOINT_STEP, INSTALLER_STEP, LOGINS_STEP } from './stepOf';
import { stepId, stepOf, toolStepIds } from './stepOf';

/** What a node fetches its config from, or through, must be up before the node gets its drive. */
export function beforeConfigDrive(
  scope: ClusterScope,
  { machine: { role } }: DesiredMachine,
): string[] {
  if (!scope.distribution.bootstrapMachine) return [];
  const balancers = inRole(scope, 'balancer').map((desired) => stepId('serve', desired));
  if (role === 'worker') return [ENDPOINT_STEP];
  if (role === 'bootstrap') return [INSTALLER_STEP, ...balancers];
  const bootstraps = inRole(scope, 'bootstrap').map((desired) => stepId('boot', desired));
  return [INSTALLER_STEP, ...balancers, ...bootstraps];
}

/** The bootstrap cannot finish without any one of these, so waiting for it would be in vain. */
export function beforeInit(
  { distribution, desiredMachines, joinTarget }: ClusterScope,
  desired: DesiredMachine,
): string[] {
  if (!distribution.bootstrapMachine || desired !== joinTarget) return [];
  const needed = desiredMachines.filter(({ machine }) => machine.role !== 'worker');
  return needed.map((other) => stepId('boot', other));
}

export function isSpent({ joinTarget }: ClusterScope, { machine }: DesiredMachine): boolean {
  return (
    machine.role === 'bootstrap' && joinTarget !== undefined && stageOf(joinTarget) !== 'created'
  );
}

function installerStep({ cluster, distribution }: ClusterScope): Step {
  return {
    id: INSTALLER_STEP,
    title: "Generate the cluster's configs",
    after: [LOGINS_STEP, ...toolStepIds(distribution.tools?.(cluster) ?? [])],
    async run(context, activity) {
      await distribution.bootstrapMachine?.prepare(
        cluster,
        await context.bootInputs(cluster.spec, activity),
      );
    },
  };
}

function unlistSteps(scope: ClusterScope, bootstrap: DesiredMachine, after: string[]): Step[] {
  const desiredMachines = scope.desiredMachines.filter((desired) => desired !== bootstrap);
  return inRole(scope, 'balancer').flatMap((balancer) => {
    const service = serviceFor(balancer.machine.role);
    if (!service) return [];
    const serve = serveStep({ ...scope, desiredMachines }, balancer, service);
    const id = stepId('unlist', balancer);
    return { ...alsoAfter(serve, serve.id, ...after), id, title: 'Drop the bootstrap machine' };
  });
}

export function bootstrapWork(scope: ClusterScope): Work {
  const [bootstrap] = inRole(scope, 'bootstrap');
  const { joinTarget } = scope;
  if (!bootstrap || !joinTarget) return { changes: [], steps: [] };

  const founded = [stepId('join', joinTarget)];
  const unlisting = unlistSteps(scope, bootstrap, founded);
  const retire = stepOf(bootstrap, 'retire', 'Delete it', ['eject'], (context, activity) =>
    deleteMachine(context.session.client, context.guest(bootstrap), activity),
  );
  const steps = [...unlisting, alsoAfter(retire, ...founded, ...unlisting.map(({ id }) => id))];
  if (!isSpent(scope, bootstrap)) return { changes: [], steps: [installerStep(scope), ...steps] };
  const summary = `${guestLabel(bootstrap.record)} on ${hostOf(bootstrap)}: remove it, since it has done its work`;
  return { changes: [{ action: 'update', target: bootstrap.machine.name, summary }], steps };
}
