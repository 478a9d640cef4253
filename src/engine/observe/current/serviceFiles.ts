/** Compares a load balancer's or database's files with those that the plan would write. */
import { mask } from '../../../machines/mask';
import type { Shell } from '../../../machines/shell';
import { runSql } from '../../../services/postgres';
import { serviceFor } from '../../../services/registry';
import { differences, type Detail } from '../../../support/differences';
import { backendsOf } from '../../model/backends';
import type { CurrentSettings, HandEdit } from '../../model/changes';
import { isAsLeft, proofByDigests } from '../../model/configDigests';
import { knownAddress, type DesiredMachine } from '../../model/machines';
import type { ReadJob } from './job';

const ADDRESS = /\b\d+\.\d+\.\d+\.\d+\b/g;

/** The location of pg_hba.conf has to be queried from PostgreSQL. */
async function readFile(shell: Shell, path: string): Promise<string> {
  return shell.readFile(path === 'pg_hba.conf' ? await runSql(shell, ['SHOW hba_file']) : path);
}

function linesOf(text: string): string[] {
  return text.split('\n').flatMap((line) => line.trim() || []);
}

function addressesIn(text: string): string[] {
  return [...new Set(text.match(ADDRESS))];
}

/** The items that are removed, and those that are added. */
function exchange(key: string, has: string[], wanted: string[]): Detail[] {
  const without = (some: string[], others: string[]): string[] =>
    some.filter((item) => !others.includes(item));
  return differences(without(has, wanted), without(wanted, has), key);
}

function addressOf(desired: DesiredMachine): string {
  return knownAddress(desired) ?? `<address of ${desired.machine.name}>`;
}

export async function compareServiceFiles(job: ReadJob): Promise<Partial<CurrentSettings>> {
  const { scope, desired, guest } = job;
  const files = serviceFor(desired.machine.role)?.preview(backendsOf(scope, desired, addressOf));
  // The service keeps serving the machines that the run leaves alone.
  const staying = scope.untouched.map(({ address }) => address);
  const mayGo = (item: string): boolean => !addressesIn(item).some((one) => staying.includes(one));
  const backends: Detail[] = [];
  const handEdits: HandEdit[] = [];
  const changed: CurrentSettings['files'] = [];
  for (const { path, content: wanted } of files ?? []) {
    const content = await readFile(guest.shell, path);
    if (content === wanted) continue;
    const digest = guest.record.configs?.[path];
    const isOurs =
      digest !== undefined && (await isAsLeft({ name: path, content }, proofByDigests([digest])));
    if (digest && !isOurs) handEdits.push({ config: path, keys: [] });
    // A line that someone else wrote may hold a password.
    const itemsOf = isOurs ? linesOf : addressesIn;
    backends.push(...exchange(path, itemsOf(content).filter(mayGo), itemsOf(wanted)));
    // `wanted` omits untouched machines, so it matches what the run writes only if there are none.
    if (isOurs && staying.length === 0)
      changed.push({ name: path, from: mask(content), to: mask(wanted) });
  }
  return { handEdits, details: { backends }, files: changed };
}
