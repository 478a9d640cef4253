/** Reads the old values from the machines that a plan changes, since records hold only digests. */
import pLimit from 'p-limit';
import type { KubernetesApi } from '../../../kubernetes/api';
import { readLabelsAndTaints, writtenMetadata } from '../../../kubernetes/labelsAndTaints';
import type { Session } from '../../../machines/access/session';
import type { Activity } from '../../../support/activity';
import { differences } from '../../../support/differences';
import { messageOf, throwIfCancelled } from '../../../support/errors';
import { SECOND } from '../../../support/wait';
import { withLinks, type GuestLinks } from '../../connections/guestLinks';
import { hasChange, mutableChanges, type CurrentSettings } from '../../model/changes';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../../model/machines';
import { isInUse } from '../../model/nodes';
import type { Step } from '../../model/plan';
import { fetchAccess } from '../clusterAccess';
import type { ReadJob } from './job';
import { compareNodeConfigs } from './nodeConfigs';
import { compareServiceFiles } from './serviceFiles';
import { compareSshKeys, compareSystemSettings } from './systemSettings';

const MACHINES_AT_ONCE = 8;
const TIME_FOR_EACH = 30 * SECOND;

type Reader = (job: ReadJob) => Promise<Partial<CurrentSettings>>;

async function compareLabels({
  desired,
  api,
  activity,
}: ReadJob): Promise<Partial<CurrentSettings>> {
  if (!hasChange(desired, 'labelsAndTaints') || !desired.existing.node) return {};
  const { name, entry } = desired.machine;
  const has = await readLabelsAndTaints(await api(), name, entry.settings, activity.signal);
  return { details: { labelsAndTaints: differences(has, writtenMetadata(entry.settings)) } };
}

function rewritesServiceFiles(steps: Step[], { machine }: MatchedMachine): boolean {
  const kinds = ['configure-service', 'remove-backends'];
  return steps.some(({ key }) => key.target === machine.name && kinds.includes(key.kind));
}

/** A value that a reader fails to read stays unknown. */
async function readMachine(job: ReadJob, readers: Reader[], outer: Activity): Promise<void> {
  const current: CurrentSettings = { details: {}, handEdits: [], files: [] };
  for (const read of readers) {
    try {
      const { details, handEdits = [], files = [] } = await read(job);
      Object.assign(current.details, details);
      current.handEdits.push(...handEdits);
      current.files.push(...files);
    } catch (error) {
      throwIfCancelled(outer.signal);
      outer.log(messageOf(error));
    }
  }
  job.desired.existing.current = current;
}

function apiOf(links: GuestLinks, scope: ClusterScope, activity: Activity): ReadJob['api'] {
  const machines = matchedIn(scope).map(({ existing }) => existing);
  let api: Promise<KubernetesApi> | undefined;
  return () =>
    (api ??= fetchAccess(links, scope.cluster.spec.name, machines, activity).then(({ access }) =>
      links.api(access),
    ));
}

/** Sets `current` on changed machines and returns whether any exist. It logs in to no others. */
export async function readCurrentSettings(
  session: Session,
  scope: ClusterScope,
  steps: Step[],
  activity: Activity,
): Promise<boolean> {
  const changed = matchedIn(scope).filter(
    (desired) =>
      isInUse(desired) &&
      (mutableChanges(desired).length > 0 || rewritesServiceFiles(steps, desired)),
  );
  await withLinks(session, (links) => {
    const api = apiOf(links, scope, activity);
    const read = (desired: MatchedMachine): Promise<void> => {
      const signals = [AbortSignal.timeout(TIME_FOR_EACH), activity.signal ?? []].flat();
      const limited = { ...activity, signal: AbortSignal.any(signals) };
      const guest = links.guest(desired.existing.record, limited);
      const readers = [compareLabels, compareNodeConfigs, compareSystemSettings, compareSshKeys];
      if (rewritesServiceFiles(steps, desired)) readers.push(compareServiceFiles);
      return readMachine({ scope, desired, guest, api, activity: limited }, readers, activity);
    };
    const limit = pLimit(MACHINES_AT_ONCE);
    return Promise.all(changed.map((desired) => limit(read, desired)));
  });
  return changed.length > 0;
}
