/** Deletes one machine, for a destroy or because it was removed from the spec. */
import { attachedBootIso, deleteBootIso } from '../../machines/bootIso';
import { deleteMachine, findOwned } from '../../machines/power';
import type { ClusterSpec } from '../../spec/model';
import { listInWords } from '../../support/format';
import { dataLostWith, describeDisk, hardwareOfMachine } from '../diff/dataLoss';
import { jobsOf } from '../diff/guestJobs';
import { guestLabel, type ObservedMachine } from '../model/machines';
import type { Step, Work } from '../model/plan';
import type { ClusterState } from '../observe/clusterState';
import { givingBack } from './adopted';
import { removeFirmwareLeftover } from './configDrive';
import { recheckDisks } from './dataLoss';
import { deletionQueue } from './queues';
import { shutDownFromInside } from './shutdown';
import { removalKey } from './stepOf';

function describeDeletion(
  spec: ClusterSpec,
  machine: ObservedMachine,
  state: ClusterState,
): string {
  const { ref, record, config } = machine;
  const hardware = hardwareOfMachine(spec, machine, state.deletions?.diskOwners);
  const { kept, lost } = jobsOf(spec, machine, state);
  const disks = [...hardware.ownDisks, ...hardware.addedDisks].map(describeDisk);
  const clause = (words: string, items: string[]): string[] =>
    items.length > 0 ? [`${words} ${listInWords(items)}`] : [];
  const devices = hardware.addedDevices.map((key) => `${key} (${config[key]})`);
  const deleted = [...disks, ...(config.parent ? ['its snapshots'] : [])];
  return [
    [`${guestLabel(record)} on ${ref.host}`, ...clause('with', deleted)].join(', '),
    ...clause(
      'keeps',
      hardware.keptDisks.map(({ volid }) => volid),
    ),
    ...clause('loses what was added in Proxmox:', devices),
    ...clause('remains in', kept),
    ...clause('leaves', lost),
  ].join('; ');
}

export function deletion(spec: ClusterSpec, machine: ObservedMachine, state: ClusterState): Work {
  const { ref, record } = machine;
  if (record.adopted) return givingBack(spec, machine, state);
  const planned = dataLostWith(spec, machine, state.deletions);
  const { purge } = jobsOf(spec, machine, state);
  const storage = state.resources.storages.find(({ name, host }) => {
    return name === record.settings.storage && host === ref.host;
  });
  const step: Step = {
    key: removalKey('delete', machine),
    title: 'Delete the machine',
    machine: record.name,
    queue: storage && deletionQueue(storage),
    async run(context, activity) {
      const { client } = context.session;
      const current = await findOwned(client, machine, activity.signal);
      if (current) {
        const { keptDisks } = await recheckDisks(client, { spec, planned }, current, activity);
        await removeFirmwareLeftover(context.links, machine, activity);
        if (keptDisks.length > 0) await shutDownFromInside(context, current, activity);
        await deleteMachine(client, current, activity, { purge, keepsDisks: keptDisks.length > 0 });
      }
      // Proxmox leaves an attached ISO behind.
      const last = current ?? machine;
      const iso = attachedBootIso(record.cluster.name, last.config);
      if (iso) await deleteBootIso(client, last.ref.host, iso, activity);
    },
  };
  const summary = describeDeletion(spec, machine, state);
  return { changes: [{ action: 'delete', target: record.name, summary }], steps: [step] };
}
