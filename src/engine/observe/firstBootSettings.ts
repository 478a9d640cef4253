/** Inspects a machine whose first-boot settings were edited, if its record lacks the details. */
import type { Lifecycle } from '../../distributions/lifecycle';
import type { Session } from '../../machines/access/session';
import { UNKNOWN, type Clues } from '../../machines/givenSettings';
import { readClues } from '../../machines/settings/clues';
import { compareDisks } from '../../machines/settings/extraDisks';
import { listFolder } from '../../machines/settings/managedFiles';
import type { Shell } from '../../machines/shell';
import { serviceFor } from '../../services/registry';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import { matchMachines } from '../model/assignment';
import { settingsGivenTo } from '../model/firstBootSettings';
import type { ComparedMachine } from '../model/machines';
import type { KnownMachines } from './configs';

type Match = Pick<ComparedMachine, 'machine' | 'existing'>;

async function cluesOf(
  shell: Shell,
  { machine, existing }: Match,
  { runtime }: Lifecycle,
): Promise<Clues> {
  const clues = await readClues(shell, existing);
  if (!runtime || serviceFor(machine.role)) return clues;
  return { ...clues, registries: [await runtime.readRegistries(shell)] };
}

async function inspect(
  shell: Shell,
  spec: ClusterSpec,
  match: Match,
  lifecycle: Lifecycle,
): Promise<void> {
  const { machine, existing } = match;
  if (Object.values(settingsGivenTo(spec, match, lifecycle)).includes(UNKNOWN))
    existing.clues = await cluesOf(shell, match, lifecycle);

  const given = settingsGivenTo(spec, match, lifecycle);
  const disks = compareDisks(given, existing.config, machine.entry.settings);
  if (disks.obstacle !== undefined) return;
  for (const { mount, isAttached } of disks.added) {
    if (mount && !isAttached && (await listFolder(shell, mount)).length > 0)
      existing.usedFolders = [...(existing.usedFolders ?? []), mount];
  }
}

/** Sets `clues` and `usedFolders` on reachable machines. An unchanged spec needs no SSH. */
export async function inspectEditedMachines(
  session: Session,
  spec: ClusterSpec,
  { distribution: { lifecycle = {} }, machines, assigned }: KnownMachines,
  activity: Activity,
): Promise<void> {
  await withLinks(session, (links) => {
    const reads = matchMachines(assigned, machines).map(async ({ machine, existing }) => {
      const isDebian = serviceFor(machine.role) !== undefined || lifecycle.runtime !== undefined;
      if (!isDebian || !existing?.running || existing.isReplaced) return;
      if (!existing.record.ssh || !existing.record.address) return;
      try {
        await inspect(
          links.shell(existing.record, activity),
          spec,
          { machine, existing },
          lifecycle,
        );
      } catch (error) {
        // The settings stay unknown. The run rechecks the mount point before it adds a disk.
        throwIfCancelled(activity.signal);
        activity.log(messageOf(error));
      }
    });
    return Promise.all(reads);
  });
}
