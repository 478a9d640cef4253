/** The installer of a cluster with a bootstrap machine, and that machine's end. */
import { deleteMachine } from '../../machines/power';
import { serviceFor } from '../../services/registry';
import {
  guestLabel,
  hostOf,
  inRole,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import type { Step, Work } from '../model/plan';
import { configureServiceStep } from './services';
import { INSTALLER_STEP, LOGINS_STEP, stepOf, toolKeys } from './stepOf';

export function isSpent({ joinTarget }: ClusterScope, { machine }: DesiredMachine): boolean {
  return (
    machine.role === 'bootstrap' && joinTarget !== undefined && stageOf(joinTarget) !== 'created'
  );
}

function installerStep({ cluster, distribution }: ClusterScope): Step {
  return {
    key: INSTALLER_STEP,
    title: "Generate the cluster's configs",
    after: [LOGINS_STEP, ...toolKeys(distribution.tools?.(cluster) ?? [])],
    async run(context, activity) {
      await distribution.bootstrapMachine?.prepare(
        cluster,
        await context.bootInputs(cluster.spec, activity),
      );
    },
  };
}

function backendRemovalSteps(scope: ClusterScope, bootstrap: DesiredMachine): Step[] {
  const desiredMachines = scope.desiredMachines.filter((desired) => desired !== bootstrap);
  return inRole(scope, 'balancer').flatMap((balancer) => {
    const service = serviceFor(balancer.machine.role);
    if (!service) return [];
    const { run } = configureServiceStep({ ...scope, desiredMachines }, balancer, service);
    return stepOf(
      balancer,
      'remove-bootstrap-backend',
      'Drop the bootstrap machine',
      { after: ['configure-service'] },
      run,
    );
  });
}

export function bootstrapWork(scope: ClusterScope): Work {
  const [bootstrap] = inRole(scope, 'bootstrap');
  const { joinTarget } = scope;
  if (!bootstrap || !joinTarget) return { changes: [], steps: [] };

  const deletion = stepOf(
    bootstrap,
    'delete-bootstrap',
    'Delete it',
    { after: ['eject'] },
    (context, activity) =>
      deleteMachine(context.session.client, context.guest(bootstrap), activity),
  );
  const steps = [...backendRemovalSteps(scope, bootstrap), deletion];
  if (!isSpent(scope, bootstrap)) return { changes: [], steps: [installerStep(scope), ...steps] };
  const summary = `${guestLabel(bootstrap.record)} on ${hostOf(bootstrap)}: remove it, since it has done its work`;
  return { changes: [{ action: 'update', target: bootstrap.machine.name, summary }], steps };
}
