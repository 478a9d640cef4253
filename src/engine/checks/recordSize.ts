/** A record too large for the guest's notes would stop this run halfway, and every later run. */
import type { Addon } from '../../addons/addon';
import { writeRecord, type MachineRecord } from '../../machines/record';
import type { Problem } from '../../spec/model';
import { plural } from '../../support/format';
import { secretsGivenTo } from '../model/givenSecrets';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import { error } from '../problems';

const NOTES_LIMIT = 8 * 1024;
/** Reserved for values known only at run time, such as the host key and config digests. */
const ROOM_FOR_SETUP = 1024;
/** Reserved for the progress that later runs record, such as a replacement. */
const ROOM_FOR_RUNS = 512;

// Placeholders: only their lengths matter.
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
    const message = `With ${secrets} and ${installed}, the record of ${record.name} would exceed the ${NOTES_LIMIT / 1024} KiB that Proxmox allows for a guest's notes. Use fewer secrets or add-ons, or shorten your own notes on that guest.`;
    return [error(['name'], message)];
  }
  return [];
}
