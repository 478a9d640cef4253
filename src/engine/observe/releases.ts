/** Resolves a version to an upstream release, and checks that the release exists. */
import { gt, prerelease } from 'semver';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { newestKubernetes } from '../../distributions/releases';
import type { Session } from '../../machines/access/session';
import type { Download } from '../../machines/system';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { isMinorOnly, minorOf } from '../../spec/versions';
import { digestOf } from '../../support/config';
import { throwIfCancelled } from '../../support/errors';
import { SECOND } from '../../support/wait';
import type { ObservedMachine } from '../model/machines';
import { kubeletVersions, versionOf } from '../model/versions';
import { error } from '../problems';
import type { KnownMachines } from './configs';

const TIMEOUT_MS = 10 * SECOND;

/** The release that a cluster with these machines is to run. */
export async function resolveVersion(
  spec: ClusterSpec,
  distribution: Distribution,
  machines: ObservedMachine[],
  download: Download,
): Promise<string> {
  const version = versionOf(spec, machines);
  return isMinorOnly(version) ? distribution.releases.newest(version, download) : version;
}

async function checkKubernetes(version: string, download: Download): Promise<string | undefined> {
  const newest = await newestKubernetes(minorOf(version), download);
  if (!gt(version, newest)) return undefined;
  return `Kubernetes has no release ${version}. The newest release of ${minorOf(version)} is ${newest}.`;
}

export async function checkReleases(
  session: Session,
  { spec, version }: PlannedCluster,
  known: KnownMachines,
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const { distribution, machines, assigned } = known;
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const download = session.downloader(
    spec,
    signal ? AbortSignal.any([signal, deadline]) : deadline,
  );
  const problems: Problem[] = [];
  // The machines may reach servers that this computer cannot, so a failed lookup is ignored.
  async function ask(
    path: SpecPath,
    check: Promise<string | undefined> | undefined,
  ): Promise<void> {
    const message = await check?.catch(() => undefined);
    throwIfCancelled(signal);
    if (message && !deadline.aborted) problems.push(error(path, message));
  }

  const isRun = machines.some(
    ({ record }) =>
      runsKubernetes(record.role) &&
      record.stage !== 'created' &&
      record.cluster.version === version,
  );
  const isTyped = spec.version === version && version !== distribution.versions.default;
  if (isTyped && !isRun)
    await ask(['version'], distribution.releases.check?.(version, download, spec));

  const images = assigned.map((machine) =>
    distribution.lifecycle?.settings?.image?.(spec, machine),
  );
  const isBuilt = images.every((image) =>
    machines.some(({ record }) => image && record.digests.image === digestOf(image)),
  );
  if (!isRun || !isBuilt) {
    const faults = await distribution.releases
      .checkImage?.({ spec, version }, download)
      .catch(() => []);
    problems.push(...(faults ?? []));
  }

  const { kubernetes } = distribution.lifecycle?.upgrades ?? {};
  const wanted = kubernetes?.wanted(spec);
  // A mirror's release list may be older than the images in its registry.
  if (!kubernetes || !wanted || spec.mirrors.downloads) return problems;
  const isNew =
    !isMinorOnly(wanted) && !prerelease(wanted) && !kubeletVersions(machines).includes(wanted);
  if (isNew) await ask(kubernetes.path, checkKubernetes(wanted, download));
  return problems;
}
