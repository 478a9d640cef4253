/** Adds NICs to a machine that exists. One that is there already is never replaced. */
import { slotOf } from '../../machines/networkInterface';
import { bringUpNic, configureNic } from '../../machines/settings/furtherNics';
import { hasNic, macOf, nicValue } from '../../machines/settings/nic';
import { getRunningConfig } from '../../proxmox/guestState';
import { listBridges } from '../../proxmox/network';
import type { Nic } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { addedNics, changesTo } from '../model/changes';
import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { SettingsJob } from './firstBootSettings';
import { stepOf } from './stepOf';

/** A NIC on a bridge that the host lacks would stay pending, and keep the machine from starting. */
async function requireBridge(
  { desired, context, activity }: SettingsJob,
  { bridge }: Nic,
): Promise<void> {
  const { host } = context.guest(desired).ref;
  if ((await listBridges(context.session.client, host, activity.signal)).includes(bridge)) return;
  throw new SlipwayError(
    `${host}, which runs ${desired.machine.name}, has no bridge "${bridge}".`,
    {
      hint: 'Add it there, and let this login use it. Then apply again.',
    },
  );
}

/** One write plugs it in and records it, so that its address stays this machine's. */
async function plugIn(job: SettingsJob, nic: Nic): Promise<void> {
  const { desired, context, activity } = job;
  const { name, settings } = desired.record;
  const slot = slotOf(nic);
  await requireBridge(job, nic);
  await context.edit(desired, activity, ({ config, record }) => {
    if (slot in config && macOf(config, slot) !== nic.mac) {
      throw new SlipwayError(`${name} has got another NIC as ${slot}, which was left alone.`, {
        hint: 'Plan again to see the cluster as it is now.',
      });
    }
    const others = (record.nics ?? []).filter(({ network }) => network !== nic.network);
    return {
      params: { [slot]: nicValue(nic, settings.type, config[slot]) },
      record: { nics: [...others, { ...nic, isPending: true }] },
    };
  });
  const { ref } = context.guest(desired);
  const running = await getRunningConfig(context.session.client, ref, activity.signal);
  if (hasNic(running, nic, settings.type)) return;
  throw new SlipwayError(`Proxmox added the NIC ${slot} to ${name}, but did not plug it in.`, {
    hint: 'Its Hotplug option may leave out NICs. Restart the machine, then apply again.',
  });
}

export function addNicsSteps(scope: ClusterScope, desired: MatchedMachine): Step[] {
  const nics = addedNics(desired);
  if (nics.length === 0) return [];
  // A node without a shell gets a new config.
  const isOverSsh = changesTo(desired, 'nics').every(({ impact }) => impact === 'live');
  const setUp = desired.system.type === 'vm' ? configureNic : bringUpNic;
  const add = stepOf(
    desired,
    'add-nics',
    'Add its NICs',
    { after: ['update-config', 'configure', 'boot', 'eject', 'rejoin', 'update-ssh-keys'] },
    async (context, activity) => {
      for (const nic of nics) {
        await plugIn({ scope, desired, context, activity }, nic);
        if (isOverSsh) await setUp(context.node(desired, activity).shell, nic, activity);
      }
    },
  );
  const record = stepOf(
    desired,
    'record-nics',
    'Record its NICs',
    { needs: ['add-nics'], after: isOverSsh ? [] : ['update-node'] },
    (context, activity) =>
      context.edit(desired, activity, (current) => ({
        record: { nics: current.record.nics?.map((nic) => ({ ...nic, isPending: undefined })) },
      })),
  );
  return [add, record];
}
