/** The phases that take a guest from created to booted. Each looks before it acts. */
import { updateAuthorizedKeys } from '../../machines/authorizedKeys';
import { addRawKeys, readHostKey } from '../../machines/container/config';
import { awaitLease, type Lease } from '../../machines/lease';
import { readOwned } from '../../machines/owned';
import { passwordHashOf } from '../../machines/password';
import { startMachine } from '../../machines/power';
import { applyTags } from '../../machines/tags';
import { growSystemDisk } from '../../machines/vm/create';
import type { Activity } from '../../support/activity';
import { stageOf, type Blueprint, type Member } from '../plan/members';
import type { Step } from '../plan/types';
import type { RunContext } from '../run/context';
import { ADDRESSES_STEP, alsoAfter, stepOf, toolStepIds } from './stepOf';

async function completeHardware(
  member: Member,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  const guest = context.guest(member);
  if (member.system.type === 'vm') return growSystemDisk(client, guest, activity);
  if (!member.system.isPrivileged) return;
  await readOwned(client, guest, activity.signal);
  await addRawKeys(context.links.hostShell(guest.ref.host, activity), guest.ref.vmid);
}

export function configureStep(member: Member): Step {
  const wanted = member.record;
  return stepOf(
    member,
    'configure',
    'Configure it',
    ['create', 'equip', 'mend'],
    async (context, activity) => {
      const { client } = context.session;
      context.remember(await applyTags(client, context.guest(member), wanted, activity));
      await context.edit(member, activity, ({ config, record }) => {
        const { startOnBoot } = wanted.settings;
        if ((config.onboot === '1') === startOnBoot) return {};
        return {
          params: { onboot: Number(startOnBoot) },
          record: { settings: { ...record.settings, startOnBoot } },
        };
      });
      if (stageOf(member) === 'created') await completeHardware(member, context, activity);
    },
  );
}

export function startStep(member: Member): Step {
  return stepOf(
    member,
    'start',
    'Start it',
    ['mend', 'configure', 'seed'],
    async (context, activity) => {
      const guest = context.guest(member);
      await startMachine(context.session.client, guest, activity);
      if (member.system.type === 'vm' || guest.record.ssh) return;
      const hostKey = await readHostKey(
        context.links.hostShell(guest.ref.host, activity),
        guest.ref.vmid,
        activity,
      );
      await context.edit(member, activity, () => ({ record: { ssh: { user: 'root', hostKey } } }));
    },
  );
}

/** A VM whose first boot failed has no agent. Its host key shows if it has the reserved address. */
async function answersAtReservation(
  { existing, machine }: Member,
  context: RunContext,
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

export function leaseStep(member: Member): Step {
  return stepOf(member, 'lease', 'Learn its address', ['start'], async (context, activity) => {
    const tryReservation = (): Promise<Lease | undefined> =>
      answersAtReservation(member, context, activity);
    const lease = await awaitLease(
      context.session.client,
      context.guest(member),
      tryReservation,
      activity,
    );
    const { name, address: reserved, mac } = member.machine;
    if (reserved && reserved !== lease.address) {
      activity.warn(
        `${name} got ${lease.address}, not ${reserved}. Check the reservation for ${mac}.`,
      );
    }
    await context.edit(member, activity, ({ record }) =>
      record.address === lease.address ? {} : { record: { ...lease } },
    );
  });
}

export function bootStep({ cluster, distribution }: Blueprint, member: Member): Step {
  const step = stepOf(member, 'boot', 'Boot and install', ['start'], async (context, activity) => {
    const node = context.node(member, activity);
    const { shell } = node;
    await member.system.awaitFirstBoot(node, activity);
    if (member.system.type === 'vm' || stageOf(member) !== 'created') return;
    const { password } = await context.logins(cluster.spec, activity);
    if (!password) return;
    await shell.run(['chpasswd', '-e'], { input: `${shell.user}:${passwordHashOf(password)}\n` });
  });
  return alsoAfter(step, ADDRESSES_STEP, ...toolStepIds(distribution.tools?.(cluster) ?? []));
}

export function keysStep({ cluster }: Blueprint, member: Member): Step {
  return stepOf(member, 'keys', 'Update the SSH keys', ['boot'], async (context, activity) => {
    await updateAuthorizedKeys(
      context.node(member, activity).shell,
      cluster.spec.ssh.authorizedKeys,
    );
    const { authorizedKeys } = member.record.digests;
    await context.edit(member, activity, ({ record }) => ({
      record: { digests: { ...record.digests, authorizedKeys } },
    }));
  });
}
