/** The steps that take a guest from created to booted. Each checks the current state first. */
import { updateAuthorizedKeys } from '../../machines/authorizedKeys';
import { onceReachable } from '../../machines/awaitShell';
import { addRawKeys, readHostKey } from '../../machines/container/config';
import { awaitLease, type Lease } from '../../machines/lease';
import { readOwned } from '../../machines/owned';
import { passwordHashOf } from '../../machines/password';
import { startMachine } from '../../machines/power';
import { PREPARED_MARKER } from '../../machines/preparation';
import { applyTags } from '../../machines/settings/tags';
import { growSystemDisk } from '../../machines/vm/create';
import { secretsIn } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { stageOf, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { startAdopted } from './adopted';
import { giveRegistryLogins } from './firstBootSettings';
import { stepOf, withInputs, distributionToolKeys } from './stepOf';

async function completeHardware(
  desired: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  const guest = context.guest(desired);
  if (desired.system.type === 'vm') return growSystemDisk(client, guest, activity);
  if (!desired.system.isPrivileged) return;
  await readOwned(client, guest, activity.signal);
  await addRawKeys(context.links.hostShell(guest.ref.host, activity), guest.ref.vmid, activity);
}

export function configureStep(desired: DesiredMachine): Step {
  const wanted = desired.record;
  return stepOf(
    desired,
    'configure',
    'Configure the machine',
    { after: ['create', 'configure-clone', 'update-config'] },
    async (context, activity) => {
      const { client } = context.session;
      context.remember(await applyTags(client, context.guest(desired), wanted, activity));
      await context.edit(desired, activity, ({ config, record }) => {
        const { startOnBoot } = wanted.settings;
        if ((config.onboot === '1') === startOnBoot) return {};
        return {
          params: { onboot: Number(startOnBoot) },
          record: { settings: { ...record.settings, startOnBoot } },
        };
      });
      if (stageOf(desired) === 'created') await completeHardware(desired, context, activity);
    },
  );
}

export function startStep({ cluster }: ClusterScope, desired: DesiredMachine): Step {
  return stepOf(
    desired,
    'start',
    'Start the machine',
    { after: ['update-config', 'configure', 'attach-config-drive'] },
    async (context, activity) => {
      const guest = context.guest(desired);
      if (guest.record.adopted && !guest.record.ssh)
        await startAdopted(cluster.spec, guest, context, activity);
      await startMachine(context.session.client, guest, activity);
      if (desired.system.type === 'vm' || guest.record.ssh) return;
      const hostKey = await readHostKey(
        context.links.hostShell(guest.ref.host, activity),
        guest.ref.vmid,
        activity,
      );
      await context.edit(desired, activity, () => ({ record: { ssh: { user: 'root', hostKey } } }));
    },
  );
}

/** A VM whose first boot failed has no agent, so its SSH host key confirms the reserved address. */
async function answersAtReservation(
  { existing, machine }: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<Lease | undefined> {
  const { address, prefix } = machine;
  if (!existing?.record.ssh || !address || !prefix) return undefined;
  const shell = context.links.shell({ ...existing.record, address }, activity);
  return shell.run(['true']).then(
    () => ({ address, prefix }),
    () => undefined,
  );
}

export function leaseStep(desired: DesiredMachine): Step {
  return stepOf(
    desired,
    'lease',
    'Get the address from DHCP',
    { needs: ['start'] },
    async (context, activity) => {
      const tryReservation = (): Promise<Lease | undefined> =>
        answersAtReservation(desired, context, activity);
      const lease = await awaitLease(
        context.session.client,
        context.guest(desired),
        tryReservation,
        activity,
      );
      const { name, address: reserved, mac } = desired.machine;
      if (reserved && reserved !== lease.address) {
        activity.warn(
          `${name} got ${lease.address}, not ${reserved}. Check the DHCP reservation for ${mac}.`,
        );
      }
      await context.edit(desired, activity, ({ record }) =>
        record.address === lease.address
          ? {}
          : { record: { ...lease, formerAddress: record.address } },
      );
    },
  );
}

export function bootStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const step = stepOf(
    desired,
    'boot',
    'Boot and install',
    { needs: ['start'] },
    async (context, activity) => {
      const node = context.node(desired, activity);
      const { shell } = node;
      const { adopted } = node.record;
      // An adopted container cannot be replaced after a spec correction, so it is prepared again.
      if (adopted && stageOf(desired) === 'created' && !desired.existing?.rejoins)
        await onceReachable(shell, activity, () => shell.run(['rm', '-f', PREPARED_MARKER]));
      await desired.system.awaitFirstBoot(node, activity);
      if (stageOf(desired) !== 'created') return;
      await giveRegistryLogins(scope, node, context, activity);
      if (desired.system.type === 'vm' || adopted) return;
      const { password } = (await context.secrets(scope.cluster.spec, activity)).logins;
      if (!password) return;
      await shell.run(['chpasswd', '-e'], { input: `${shell.user}:${passwordHashOf(password)}\n` });
    },
  );
  if (stageOf(desired) === 'created')
    step.secrets = secretsIn(scope.cluster.spec.mirrors, ['mirrors']);
  return withInputs(step, distributionToolKeys(scope));
}

export function keysStep({ cluster }: ClusterScope, desired: DesiredMachine): Step {
  return stepOf(
    desired,
    'update-ssh-keys',
    'Update the SSH keys',
    { after: ['boot'] },
    async (context, activity) => {
      await updateAuthorizedKeys(
        context.node(desired, activity).shell,
        cluster.spec.ssh.authorizedKeys,
      );
      const { authorizedKeys } = desired.record.digests;
      await context.edit(desired, activity, ({ record }) => ({
        record: { digests: { ...record.digests, authorizedKeys } },
      }));
    },
  );
}
