/** A record that outgrew the guest's notes would stop a run halfway, and every run after it. */
import type { Addon } from '../../addons/addon';
import { writeRecord, type MachineRecord } from '../../machines/record';
import type { Problem } from '../../spec/model';
import { plural } from '../../support/format';
import { secretsGivenTo } from '../model/givenSecrets';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import { error } from '../problems';

const NOTES_LIMIT = 8 * 1024;
/** For what only a run learns, such as the host key and the digests of configs. */
const ROOM_FOR_SETUP = 1024;
/** For what a later run notes while it works, such as a replacement. */
const ROOM_FOR_RUNS = 512;

// Only their lengths count.
const DIGEST = 'x'.repeat(16);
const SALTED_DIGEST = `${DIGEST}:${DIGEST}`;

function recordAfterRun(
  { cluster, distribution }: ClusterScope,
  { machine, existing, record: wanted }: DesiredMachine,
  addons: Addon[],
): MachineRecord {
  const record = existing?.record ?? wanted;
  const given = secretsGivenTo(cluster.spec, distribution, machine);
  const secrets = Object.fromEntries(given.map(({ key }) => [key, SALTED_DIGEST]));
  const entries = (machine.role === 'control-plane' ? addons : []).map(({ name, secrets = [] }) => {
    return [name, secrets.length > 0 ? `${DIGEST} ${SALTED_DIGEST}` : DIGEST] as const;
  });
  return {
    ...record,
    secretKeys: wanted.secretKeys,
    digests: { ...record.digests, secrets: { ...record.digests.secrets, ...secrets } },
    addons: { ...record.addons, ...Object.fromEntries(entries) },
  };
}

function entriesIn({ addons = {}, digests: { secrets = {} } }: MachineRecord): number {
  return Object.keys(addons).length + Object.keys(secrets).length;
}

/** `addons` are those that the run installs. A record that gains no entry is never refused. */
export function checkRecordSizes(scope: ClusterScope, addons: Addon[]): Problem[] {
  for (const desired of scope.desiredMachines) {
    const { existing } = desired;
    const record = recordAfterRun(scope, desired, addons);
    if (entriesIn(record) === entriesIn(existing?.record ?? desired.record)) continue;
    const room = ROOM_FOR_RUNS + (record.configs ? 0 : ROOM_FOR_SETUP);
    if (writeRecord(record, existing?.config.description).length + room <= NOTES_LIMIT) continue;
    const secrets = plural(Object.keys(record.digests.secrets ?? {}).length, 'secret');
    const installed = plural(Object.keys(record.addons ?? {}).length, 'add-on');
    const message = `With ${secrets} and ${installed}, the record of ${record.name} would not fit the ${NOTES_LIMIT / 1024} KiB that Proxmox allows for a guest's notes. Use fewer of them, or shorten your own notes on that guest.`;
    return [error(['name'], message)];
  }
  return [];
}
