/** Lists everything that a spec needs to download. It does not contact Proxmox. */
import { distributionCalled } from '../../distributions/registry';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { resolveVersion } from '../../engine/observe/releases';
import type { Environment } from '../../machines/access/settings';
import type { NeededFile, Needs } from '../../machines/needs';
import type { ClusterSpec, Machine } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError, throwIfCancelled } from '../../support/errors';
import { maskUrls } from '../../support/urls';
import { platformOf, type ToolNeed } from '../../tools/tool';
import { addAddonNeeds } from './addons';
import { addMachineNeeds } from './machines';
import { Survey, type Unknown } from './survey';

export interface MirrorSource {
  spec: ClusterSpec;
  machines: Machine[];
  /** The folder that the spec's paths are relative to. */
  folder: string;
}

export interface ListedFile {
  url: string;
  purpose: string;
  /** Such as `sha256:...`, or the URL of a checksum list. Null if upstream publishes none. */
  checksum: string | null;
}

export interface MirrorList {
  version: string;
  files: ListedFile[];
  /** `archive` is null for a package from the OS's own archive. */
  packages: { name: string; archive: string | null }[];
  images: { name: string; purpose: string }[];
  /** What could not be determined, and is therefore missing from the lists. */
  undetermined: Unknown[];
}

/** Like a plan, this continues if a lookup fails. The files that it looks up are still listed. */
async function addReleaseChecks(
  cluster: PlannedCluster,
  { releases, versions }: Distribution,
  { lookUp, activity }: Needs,
): Promise<void> {
  const { spec, version } = cluster;
  const isTyped = spec.version === version && version !== versions.default;
  const refusal = isTyped && (await releases.check?.(version, lookUp, spec).catch(() => undefined));
  const faults = await releases.checkImage?.(cluster, lookUp).catch(() => []);
  throwIfCancelled(activity.signal);
  const message = refusal || faults?.[0]?.message;
  if (message) throw new SlipwayError(message, { hint: 'Correct the spec, then try again.' });
}

function addTool(tool: ToolNeed, needs: Needs): Promise<void> {
  return needs.determine('files', `the download of ${tool.name}`, async () => {
    const release = tool.release(tool.versionToDownload(tool.version), platformOf(process));
    needs.addFile({
      url: release.url,
      purpose: 'program for this computer',
      checksum: release.checksumsUrl,
    });
  });
}

/** Returns the release that a new cluster would get. */
export async function surveySpec(source: MirrorSource, needs: Needs): Promise<string> {
  const { spec, machines, folder } = source;
  const distribution = distributionCalled(spec.distribution);
  const version = await resolveVersion(spec, distribution, [], needs.lookUp);
  const cluster = { spec, version, features: distribution.features?.ofNewCluster(spec) };
  await addReleaseChecks(cluster, distribution, needs);
  await addMachineNeeds(cluster, distribution, machines, needs);
  await distribution.addNeeds?.(cluster, needs);
  const addonTools = spec.join ? [] : await addAddonNeeds(cluster, distribution, folder, needs);
  for (const tool of [...(distribution.tools?.(cluster) ?? []), ...addonTools])
    await addTool(tool, needs);
  return version;
}

export function listedFile({ url, purpose, checksum }: NeededFile): ListedFile {
  const inWords =
    typeof checksum === 'object' ? `${checksum.algorithm}:${checksum.value}` : checksum;
  return { url: maskUrls(url), purpose, checksum: inWords ?? null };
}

function byName<T extends { name: string }>(items: T[]): T[] {
  return items.sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

export async function listMirror(
  source: MirrorSource,
  env: Environment,
  activity: Activity,
): Promise<MirrorList> {
  const survey = new Survey(env, activity);
  const version = await surveySpec(source, survey);
  return {
    version,
    files: [...survey.files.values()].map(listedFile),
    packages: byName(
      [...survey.packages].map(([name, archive]) => ({ name, archive: archive ?? null })),
    ),
    images: byName([...survey.images].map(([name, purpose]) => ({ name, purpose }))),
    undetermined: [...survey.unknown.values()],
  };
}
