import type { Addon } from '../../addons/addon';
import { CSI_ADDON } from '../../addons/csi/plugin';
import { readInventories, type Inventories } from '../../addons/inventory';
import { allAddons, isWithinEntry, unlessHandedOver } from '../../addons/specAddons';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import type { ClusterSpec, Problem } from '../../spec/model';
import { error, formatPath, warning } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { describeInLine } from '../../support/errors';
import type { SecretReader } from '../../tools/secretReader';
import type { Toolbox, ToolNeed } from '../../tools/toolbox';
import { toolboxOf } from '../connections/tools';
import { digestIn, entriesFor, HANDED_OVER, staysHandedOver } from '../model/addonRecord';
import type { ObservedMachine } from '../model/machines';
import {
  inCluster,
  inRestore,
  inspectSecrets,
  withoutCluster,
  type Inspection,
} from './addonChanges';
import { observeCsi, type CsiState } from './csi';
import { askKubernetes, hasApi, whyNoApi } from './kubernetes';

export interface ToolDownload {
  need: ToolNeed;
  summary: string;
}

export interface AddonState {
  /** The distribution's and the spec's add-ons, in order. */
  wanted: Addon[];
  /** The CSI plugin, which is planned with the volumes. */
  plugin?: Addon;
  /** Read only if an add-on changed or was removed from the spec, and the cluster responds. */
  inventories?: Inventories;
  /** The names of all installed add-ons. */
  installed: string[];
  /** The programs that the plan may need and that this computer lacks. */
  downloads: ToolDownload[];
  problems: Problem[];
  /** Read only for a spec with the CSI plugin. */
  csi?: CsiState;
}

/** The add-ons that are missing from the cluster or have changed. */
export function pendingAddons(wanted: Addon[], machines: ObservedMachine[]): Addon[] {
  return wanted.filter((addon) => {
    if (staysHandedOver(addon, machines)) return false;
    const entries = entriesFor(addon.name, machines);
    if (entries.length === 0 || entries.includes(HANDED_OVER)) return true;
    if (addon.once || addon.isMissing || addon.hasChangedSecrets) return true;
    return !addon.isUnread && entries.some((entry) => digestIn(entry) !== addon.digest);
  });
}

export async function missingTools(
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

/** Queries the cluster only if an add-on changed or was removed from the spec. */
async function compareWithCluster(
  session: Session,
  { spec, machines }: { spec: ClusterSpec; machines: ObservedMachine[] },
  all: Inspection[],
  activity: Activity,
): Promise<{ inspections: Inspection[]; inventories?: Inventories }> {
  const isPending = ({ addon }: Inspection): boolean => pendingAddons([addon], machines).length > 0;
  // The storage classes and volumes are planned elsewhere, and have no inventory.
  const hasLeft = (name: string): boolean =>
    !name.startsWith('csi-') && !all.some(({ addon }) => addon.name === name);
  const asks =
    (all.some(isPending) || installedAddons(machines).some(hasLeft)) &&
    hasApi(machines) &&
    !(await whyNoApi(session, spec, machines, activity));
  const answer =
    asks &&
    (await askKubernetes(session, machines, activity, async (api) => {
      const inventories = await readInventories(api, activity.signal);
      const inspections: Inspection[] = [];
      for (const one of all) {
        const cluster = { api, inventories };
        inspections.push(isPending(one) ? await inCluster(one, cluster, activity.signal) : one);
      }
      return { inspections, inventories };
    }));
  if (answer && answer.value) return answer.value;
  return { inspections: all.map((one) => (isPending(one) ? withoutCluster(one) : one)) };
}

/** Removing Cilium's entry must not reapply Slipway's values to a network that Flux manages. */
function checkHandedOver(addon: Addon, machines: ObservedMachine[]): Problem[] {
  const { once, isHandedOver, path = [] } = addon;
  if (once !== undefined || !(isHandedOver || staysHandedOver(addon, machines))) return [];
  const message = `${formatPath(path)} was handed over to Flux or Argo CD, so Slipway leaves it alone. Set "once: true" to confirm this, or "once: false" to have Slipway manage it again.`;
  return [warning(path, message)];
}

/** Problems with an add-on's files and secrets matter only if it will be installed. */
function relevant(problems: Problem[], addons: Addon[], machines: ObservedMachine[]): Problem[] {
  return problems.flatMap((problem) => {
    const addon = addons.find((one) => isWithinEntry(problem.path, one));
    if (addon && (addon.isHandedOver || staysHandedOver(addon, machines))) return [];
    return addon?.mayBeInBackup ? unlessHandedOver(problem) : problem;
  });
}

export async function observeAddons(
  session: Session,
  cluster: PlannedCluster,
  known: {
    distribution: Distribution;
    machines: ObservedMachine[];
    specFolder: string;
    secretReader: SecretReader;
    /** In a restore, the machines with their records as stored. */
    beforeRestore?: ObservedMachine[];
  },
  activity: Activity,
): Promise<AddonState> {
  const { spec } = cluster;
  const { signal } = activity;
  const { distribution, machines, specFolder, beforeRestore } = known;
  const download = session.downloader(spec, signal);
  const builtIn = (read: ClusterSpec): Addon[] => distribution.addons({ ...cluster, spec: read });
  // A cluster created outside Slipway already has its network add-ons.
  const read = spec.join
    ? { addons: [], problems: [] }
    : await allAddons(spec, builtIn, { specFolder, download });
  const withSecrets: Inspection[] = [];
  for (const addon of read.addons) withSecrets.push(await inspectSecrets(addon, known, activity));
  const { inspections, inventories } = await compareWithCluster(
    session,
    { spec, machines },
    withSecrets,
    activity,
  );
  const addons = inspections.map(({ addon }) =>
    beforeRestore ? inRestore(addon, beforeRestore) : addon,
  );
  const found = [...read.problems, ...inspections.flatMap(({ problems }) => problems)];
  const pending = pendingAddons(addons, machines);
  const needs = [
    ...(distribution.tools?.(cluster) ?? []),
    ...pending.flatMap((addon) => addon.tools),
  ];
  const tools = await missingTools(toolboxOf(session, spec), needs, signal);
  const installsCsi = pending.some(({ name }) => name === CSI_ADDON);
  return {
    csi: spec.addons.proxmoxCsi && (await observeCsi(session, spec, installsCsi, signal)),
    wanted: addons.filter(({ name }) => name !== CSI_ADDON),
    plugin: addons.find(({ name }) => name === CSI_ADDON),
    inventories,
    installed: installedAddons(machines),
    downloads: tools.downloads,
    problems: [
      ...relevant(found, addons, machines),
      ...addons.flatMap((addon) => checkHandedOver(addon, machines)),
      ...tools.problems,
    ],
  };
}
