/** Runs the installer for a cluster with a bootstrap machine, and later deletes that machine. */
import { deleteMachine } from '../../machines/power';
import {
  guestLabel,
  hasStarted,
  hostOf,
  inRole,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import { removeBackendsSteps } from './services';
import { INSTALLER_STEP, LOGINS_STEP, stepOf, toolKeys } from './stepOf';

export function isSpent(scope: ClusterScope, { machine }: DesiredMachine): boolean {
  return machine.role === 'bootstrap' && hasStarted(scope);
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

export function bootstrapWork(scope: ClusterScope): Work {
  const [bootstrap] = inRole(scope, 'bootstrap');
  const { joinTarget } = scope;
  if (!bootstrap || !joinTarget) return NO_WORK;

  const deletion = stepOf(
    bootstrap,
    'delete-bootstrap',
    'Delete the machine',
    { after: ['eject'] },
    (context, activity) =>
      deleteMachine(context.session.client, context.guest(bootstrap), activity),
  );
  const others = {
    ...scope,
    desiredMachines: scope.desiredMachines.filter((one) => one !== bootstrap),
  };
  const steps = [
    ...removeBackendsSteps(others, 'remove-bootstrap-backend', 'Remove the bootstrap backend'),
    deletion,
  ];
  if (!isSpent(scope, bootstrap)) return { changes: [], steps: [installerStep(scope), ...steps] };
  const summary = `${guestLabel(bootstrap.record)} on ${hostOf(bootstrap)}: remove it, because the bootstrap is complete`;
  return { changes: [{ action: 'update', target: bootstrap.machine.name, summary }], steps };
}
