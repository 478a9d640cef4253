/** A cluster's status, and everything else that needs the user's attention. */
import type { SpecInFolder } from '../../engine/backup/stores';
import type { Session } from '../../machines/access/session';
import type { Activity } from '../../support/activity';
import type { FoundCluster } from '../clusters';
import { forgetReads } from '../preview/recentReads';
import { describeNewestBackup } from './backupText';
import { driftNotes } from './drift';
import { releaseNotes } from './newerRelease';
import type { Note } from './notes';
import { statusWithRemedies, type ClusterStatus } from './status';

export interface Overview extends Omit<ClusterStatus, 'name' | 'notes'> {
  notes: Note[];
  backupText?: string;
}

export interface OverviewOptions {
  /** How long to cache the certificates and the reboot-required state. */
  maxAgeMs: number;
  /** Without a spec, Slipway does not check for drift or for a newer release. */
  specFile?: SpecInFolder;
  asksForReleases: boolean;
}

export async function overviewOf(
  session: Session,
  cluster: FoundCluster,
  { maxAgeMs, specFile, asksForReleases }: OverviewOptions,
  activity: Activity,
): Promise<Overview> {
  if (maxAgeMs === 0) forgetReads(session.client);
  const spec = specFile?.spec;
  const [status, drift] = await Promise.all([
    statusWithRemedies(session, cluster, activity, { maxAgeMs, backups: { specFile } }),
    spec ? driftNotes(session.client, spec, activity.signal) : [],
  ]);
  const { version, distribution, backup } = status;
  const mayUpgrade = asksForReleases && version && spec?.distribution === distribution;
  const releases = spec && mayUpgrade ? await releaseNotes(session, spec, version) : [];
  return {
    ...status,
    notes: [...status.notes, ...drift, ...releases],
    backupText: backup && describeNewestBackup(backup),
  };
}
