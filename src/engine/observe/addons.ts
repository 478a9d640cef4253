import type { Addon } from '../../addons/addon';
import { CSI_ADDON, csiPlugin } from '../../addons/csi/plugin';
import { readSpecAddons } from '../../addons/specAddons';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import type { Problem } from '../../spec/model';
import { error } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { describeInLine } from '../../support/errors';
import type { SecretReader } from '../../tools/secretReader';
import type { Toolbox, ToolNeed } from '../../tools/toolbox';
import { toolboxOf } from '../connections/tools';
import type { ObservedMachine } from '../model/machines';
import { observeCsi, type CsiState } from './csi';

export interface ToolDownload {
  need: ToolNeed;
  summary: string;
}

export interface AddonState {
  /** Those of the distribution and of the spec, in order. */
  wanted: Addon[];
  /** The names of all that were installed. */
  installed: string[];
  /** The programs that the plan may need, and this computer lacks. */
  downloads: ToolDownload[];
  problems: Problem[];
  /** Read only for a spec with the CSI plugin. */
  csi?: CsiState;
}

/** Those that the cluster lacks, or that changed. */
export function pendingAddons(wanted: Addon[], machines: ObservedMachine[]): Addon[] {
  return wanted.filter(({ name, digest, isMissing }) => {
    // A control plane that was out of reach for a while may still have an older digest.
    const recorded = machines.flatMap(({ record }) => record.addons?.[name] ?? []);
    return isMissing || recorded.length === 0 || recorded.some((other) => other !== digest);
  });
}

async function missingTools(
  toolbox: Toolbox,
  wanted: ToolNeed[],
  signal: AbortSignal | undefined,
): Promise<Pick<AddonState, 'downloads' | 'problems'>> {
  const needs = new Map(wanted.map((need) => [`${need.name} ${need.version}`, need]));
  const downloads: ToolDownload[] = [];
  const problems: Problem[] = [];
  for (const need of needs.values()) {
    if (await toolbox.find(need, signal)) continue;
    try {
      downloads.push({ need, summary: toolbox.describeDownload(need) });
    } catch (fault) {
      problems.push(error(['addons'], describeInLine(fault)));
    }
  }
  return { downloads, problems };
}

export function installedAddons(machines: ObservedMachine[]): string[] {
  return [...new Set(machines.flatMap(({ record }) => Object.keys(record.addons ?? {})))];
}

export async function observeAddons(
  session: Session,
  cluster: PlannedCluster,
  known: {
    distribution: Distribution;
    machines: ObservedMachine[];
    specFolder: string;
    secretReader: SecretReader;
  },
  { signal }: Activity,
): Promise<AddonState> {
  const { spec } = cluster;
  const download = session.downloader(spec, signal);
  const fromSpec = await readSpecAddons(spec, { specFolder: known.specFolder, download });
  // A cluster that was made elsewhere has its network already.
  const wanted = spec.join ? [] : [...known.distribution.addons(cluster), ...fromSpec.addons];
  const pending = pendingAddons(
    [...wanted, ...(spec.addons.proxmoxCsi ? [csiPlugin(spec)] : [])],
    known.machines,
  );
  const needs = [
    ...(known.distribution.tools?.(cluster) ?? []),
    ...pending.flatMap((addon) => addon.tools),
  ];
  const tools = await missingTools(toolboxOf(session, spec), needs, signal);
  const installsCsi = pending.some(({ name }) => name === CSI_ADDON);
  return {
    csi: spec.addons.proxmoxCsi && (await observeCsi(session, spec, installsCsi, signal)),
    wanted,
    installed: installedAddons(known.machines),
    downloads: tools.downloads,
    problems: [...fromSpec.problems, ...tools.problems],
  };
}
