/** Adds NICs to an existing machine. It never replaces an existing NIC. */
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
      hint: 'Create the bridge on that host, and allow the Proxmox user or token to use it. Then apply again.',
    },
  );
}

/** A single write adds the NIC and records it, so that its address stays with this machine. */
async function plugIn(job: SettingsJob, nic: Nic): Promise<void> {
  const { desired, context, activity } = job;
  const { name, settings } = desired.record;
  const slot = slotOf(nic);
  await requireBridge(job, nic);
  await context.edit(desired, activity, ({ config, record }) => {
    if (slot in config && macOf(config, slot) !== nic.mac) {
      throw new SlipwayError(
        `${name} now has a different NIC at ${slot}. Slipway did not change that NIC.`,
        {
          hint: 'Plan again to see the current state of the cluster.',
        },
      );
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
  throw new SlipwayError(`Proxmox added the NIC ${slot} to ${name}, but did not hot-plug it.`, {
    hint: "The machine's Hotplug option may exclude NICs. Restart the machine, then apply again.",
  });
}

export function addNicsSteps(scope: ClusterScope, desired: MatchedMachine): Step[] {
  const nics = addedNics(desired);
  if (nics.length === 0) return [];
  // A node without a shell gets the NIC through a new config instead.
  const isOverSsh = changesTo(desired, 'nics').every(({ impact }) => impact === 'live');
  const setUp = desired.system.type === 'vm' ? configureNic : bringUpNic;
  const add = stepOf(
    desired,
    'add-nics',
    'Add the NICs',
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
    'Record the NICs',
    { needs: ['add-nics'], after: isOverSsh ? [] : ['update-node'] },
    (context, activity) =>
      context.edit(desired, activity, (current) => ({
        record: { nics: current.record.nics?.map((nic) => ({ ...nic, isPending: undefined })) },
      })),
  );
  return [add, record];
}
