/** Checks upstream, or the spec's mirror, for a newer patch release. */
import { compareBuild } from 'semver';
import { distributionCalled } from '../../distributions/registry';
import type { Session } from '../../machines/access/session';
import type { ClusterSpec } from '../../spec/model';
import { minorOf } from '../../spec/versions';
import { MINUTE, SECOND } from '../../support/wait';
import { asNotes, type Note } from './notes';

const TIMEOUT_MS = 10 * SECOND;
const REMEMBER_MS = 6 * 60 * MINUTE;

const memories = new WeakMap<Session, Map<string, { askedAt: number; notes: Promise<Note[]> }>>();

/** The newest release in the same minor version as `running`, if it is newer. */
export async function newerPatchRelease(
  session: Session,
  spec: ClusterSpec,
  running: string,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const { releases } = distributionCalled(spec.distribution);
  const newest = await releases.newest(minorOf(running), session.downloader(spec, signal));
  return compareBuild(newest, running) > 0 ? newest : undefined;
}

/** Sites without internet access are common, so a failed lookup produces no note. */
export function releaseNotes(
  session: Session,
  spec: ClusterSpec,
  running: string,
): Promise<Note[]> {
  const memory = memories.get(session) ?? new Map<string, never>();
  memories.set(session, memory);
  const key = JSON.stringify([spec.distribution, running, spec.mirrors.downloads]);
  const known = memory.get(key);
  if (known && Date.now() - known.askedAt < REMEMBER_MS) return known.notes;
  const notes = newerPatchRelease(session, spec, running, AbortSignal.timeout(TIMEOUT_MS)).then(
    (newer) =>
      asNotes(newer ? [`${newer} is available. The cluster runs ${running}.`] : [], 'upgrade'),
    () => [],
  );
  memory.set(key, { askedAt: Date.now(), notes });
  return notes;
}
