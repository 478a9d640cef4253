/** Gives the CSI plugin's user its role on the cluster's own VMs and storages. */
import { accountOf, createAccount, grant } from '../../addons/csi/account';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { storagePath, vmPath, type PlannedAccess } from '../diff/csiAccess';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import type { Step, Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { StepKey } from '../model/stepKey';
import { LOGINS_STEP, stepOf, withInputs } from './stepOf';

const ACCOUNT_STEP: StepKey = { kind: 'csi-account' };
// Each write locks the single file in which Proxmox keeps its users.
const QUEUE = { name: 'access', width: 1 };

async function grantOn(
  { cluster: { spec } }: ClusterScope,
  path: string,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { csiToken: given } = await context.secrets(spec, activity);
  // The plugin may use another user's token. Slipway must not change that user's permissions.
  if (given && !given.startsWith(`${accountOf(spec.name).user}!`)) return;
  await grant(context.session.client, spec.name, path, activity.signal);
}

function accountStep(scope: ClusterScope, { createsAccount, storages }: PlannedAccess): Step {
  return {
    key: ACCOUNT_STEP,
    title: "Set up the CSI plugin's Proxmox user",
    after: [LOGINS_STEP],
    queue: QUEUE,
    async run(context, activity) {
      const { name } = scope.cluster.spec;
      if (createsAccount) await createAccount(context.session.client, name, activity.signal);
      for (const storage of storages) await grantOn(scope, storagePath(storage), context, activity);
    },
  };
}

/** Runs only after the guest is created, because another client may take a planned VMID. */
function grantStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const step = stepOf(
    desired,
    'grant-csi-access',
    'Let the CSI plugin attach disks',
    { after: ['create', 'configure-clone', 'configure'] },
    (context, activity) =>
      grantOn(scope, vmPath(context.guest(desired).ref.vmid), context, activity),
  );
  return { ...withInputs(step, [ACCOUNT_STEP]), queue: QUEUE };
}

export function accessWork(scope: ClusterScope, access: PlannedAccess): Work {
  const { nodes, storages, createsAccount } = access;
  const { user } = accountOf(scope.cluster.spec.name);
  const targets = [
    ...nodes.map(({ machine }) => machine.name),
    ...storages.map((storage) => `the storage ${storage}`),
  ];
  const summary = `Let the CSI plugin manage the disks of ${listInWords(targets)}`;
  const needsAccountStep = createsAccount || storages.length > 0;
  return {
    changes: [{ action: createsAccount ? 'create' : 'update', target: `user/${user}`, summary }],
    steps: [
      ...(needsAccountStep ? [accountStep(scope, access)] : []),
      ...nodes.map((desired) => grantStep(scope, desired)),
    ],
  };
}
