/** Looks into the folders at which the spec would mount a new disk. */
import type { Session } from '../../machines/access/session';
import { compareDisks } from '../../machines/settings/extraDisks';
import { listFolder } from '../../machines/settings/managedFiles';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import { matchMachines } from '../model/assignment';
import { settingsGivenTo } from '../model/firstBootSettings';
import type { KnownMachines } from './configs';

/** Sets `usedFolders` on each machine that answers. The run looks again before it adds a disk. */
export async function findUsedFolders(
  session: Session,
  spec: ClusterSpec,
  { distribution, machines, assigned }: KnownMachines,
  activity: Activity,
): Promise<void> {
  const reads = matchMachines(assigned, machines).map(async ({ machine, existing }) => {
    if (!existing?.running || !existing.record.ssh || existing.isReplaced) return;
    const given = settingsGivenTo(spec, { machine, existing }, distribution.lifecycle);
    const disks = compareDisks(given, existing.config, machine.entry.settings);
    if (disks.obstacle !== undefined) return;
    const folders = disks.added.flatMap(({ mount, isAttached }) =>
      mount && !isAttached ? mount : [],
    );
    if (folders.length === 0) return;
    try {
      existing.usedFolders = await withLinks(session, async (links) => {
        const shell = links.shell(existing.record, activity);
        const used: string[] = [];
        for (const folder of folders)
          if ((await listFolder(shell, folder)).length > 0) used.push(folder);
        return used;
      });
    } catch (error) {
      throwIfCancelled(activity.signal);
      activity.log(messageOf(error));
    }
  });
  await Promise.all(reads);
}
