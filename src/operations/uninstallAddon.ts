/** Uninstalls an add-on that was removed from the spec. An apply never uninstalls one. */
import { CSI_ADDON } from '../addons/csi/plugin';
import { namesOfServedVolumes } from '../addons/csi/volumes';
import {
  deleteInventory,
  describeObject,
  readInventories,
  type Inventories,
} from '../addons/inventory';
import { addonNames, inWords } from '../addons/specAddons';
import { planRemoval, remove, type Removal } from '../addons/uninstall';
import { toolboxOf } from '../engine/connections/tools';
import type { ClusterScope } from '../engine/model/machines';
import { combine, type Change, type Step } from '../engine/model/plan';
import { missingTools } from '../engine/observe/addons';
import { discoverCluster } from '../engine/observe/clusterAccess';
import { askKubernetes, hasApi } from '../engine/observe/kubernetes';
import { error } from '../engine/problems';
import { downloading, recordAddon } from '../engine/steps/addons';
import { toolKeys } from '../engine/steps/stepOf';
import { KubernetesError, type KubernetesApi } from '../kubernetes/api';
import { identityOf } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { listInWords, plural } from '../support/format';
import { HELM } from '../tools/helm';
import { refusal } from './maintenance/rolling';
import type { Operation, OperationTarget } from './operation';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from './runningCluster';

function leftBehind(spec: ClusterSpec, inventories: Inventories): string[] {
  const wanted = addonNames(spec);
  return [...inventories]
    .filter(([name, { state }]) => state !== 'handed-over' && !wanted.includes(name))
    .map(([name]) => name);
}

/** `asked` is the name that plans show, or the name that the spec used. */
function choose(asked: string, spec: ClusterSpec, inventories: Inventories): string {
  const spellings = [asked.replace(/^addon\//, '').replace(/^proxmoxCsi$/, CSI_ADDON)];
  spellings.push(...['chart', 'secret', 'manifest'].map((kind) => `${kind}-${asked}`));
  const candidates = leftBehind(spec, inventories);
  const [name, ...others] = spellings.filter((one) => candidates.includes(one));
  if (name && (others.length === 0 || name === asked)) return name;
  if (name) {
    const names = listInWords([name, ...others], 'or');
    throw new SlipwayError(`${asked} could mean ${names}.`, {
      hint: 'Specify one of those names.',
    });
  }
  if (spellings.some((one) => inventories.get(one)?.state === 'handed-over')) {
    throw new SlipwayError(`${asked} was handed over to Flux or Argo CD.`, {
      hint: 'Remove it through Flux or Argo CD.',
    });
  }
  if (spellings.some((one) => addonNames(spec).includes(one))) {
    throw new SlipwayError(`${asked} is still in the spec.`, {
      hint: 'Remove it from the spec first.',
    });
  }
  throw new SlipwayError(`Slipway has no inventory of an add-on ${asked} in ${spec.name}.`, {
    hint: candidates.length
      ? `Slipway can uninstall ${listInWords(candidates)}.`
      : 'Remove the add-on with helm or kubectl.',
  });
}

async function requireUnused(
  api: KubernetesApi,
  name: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const volumes = name === CSI_ADDON ? await namesOfServedVolumes(api, signal) : [];
  if (volumes.length === 0) return;
  throw new SlipwayError(
    `The CSI plugin still serves ${plural(volumes.length, 'PersistentVolume')}.`,
    { hint: `Delete ${listInWords(volumes)} first.` },
  );
}

async function inspect(
  api: KubernetesApi,
  { asked, spec }: { asked: string; spec: ClusterSpec },
  signal: AbortSignal | undefined,
): Promise<{ name: string; removal: Removal }> {
  const inventories = await readInventories(api, signal);
  const name = choose(asked, spec, inventories);
  await requireUnused(api, name, signal);
  return { name, removal: await planRemoval(api, name, inventories, signal) };
}

function changesOf(name: string, { items, release }: Removal): Change[] {
  const summaries = [
    ...items.map(({ object }) => describeObject(object)),
    ...(release ? [`The release ${release.name} in the namespace ${release.namespace}`] : []),
    ...(release?.objects ?? []).map((object) => `${describeObject(object)} from that release`),
    "Slipway's ConfigMap that lists the add-on's objects",
  ];
  return summaries.map((summary) => ({ action: 'delete', target: `addon/${name}`, summary }));
}

function uninstallStep(scope: ClusterScope, name: string, removal: Removal): Step {
  return {
    key: { kind: 'addon', target: name },
    title: `Uninstall ${name}`,
    after: toolKeys([HELM]),
    async run(context, activity) {
      const api = await context.api(scope, activity);
      const access = await context.access(scope, activity);
      const toolbox = context.toolbox(scope);
      // A claim may have been bound since the plan was created.
      await requireUnused(api, name, activity.signal);
      // If the record still listed the add-on, an apply of the old spec would not reinstall it.
      await recordAddon(scope, [name, undefined], context, activity);
      await remove(
        { api, access, toolbox, dialer: context.session.guestDialer },
        removal,
        activity,
      );
      await deleteInventory(api, name, activity.signal);
    },
  };
}

async function decide(
  { session, spec }: OperationTarget,
  { scope, state, kubernetesFault }: RunningCluster,
  asked: string,
  activity: Activity,
): Promise<PlannedWork> {
  if (!hasApi(state.machines) || kubernetesFault) {
    const cause = kubernetesFault ?? 'Start the cluster.';
    return refusal(`The Kubernetes API does not respond, so nothing can be uninstalled. ${cause}`);
  }
  const { value, fault } = await askKubernetes(session, state.machines, activity, (api) =>
    inspect(api, { asked, spec }, activity.signal).catch((cause: unknown) => {
      if (cause instanceof KubernetesError) throw cause;
      return inWords(cause);
    }),
  );
  if (typeof value !== 'object')
    return { changes: [], steps: [], problems: [error(['addons'], value ?? fault)] };
  const { name, removal } = value;
  const needs = removal.release ? [HELM] : [];
  const { downloads, problems } = await missingTools(toolboxOf(session), needs, activity.signal);
  const work = combine([
    ...(downloads.length > 0 ? [downloading(scope, HELM.name, downloads)] : []),
    { changes: changesOf(name, removal), steps: [uninstallStep(scope, name, removal)] },
  ]);
  const kept = removal.kept.map((line) => `  ${line}`);
  return {
    ...work,
    problems,
    skipped: [],
    notes: kept.length > 0 ? [['These objects are kept:', ...kept].join('\n')] : [],
    dataLoss: removal.data.map((one) => ({ ...one, machine: `addon/${name}`, kind: 'object' })),
  };
}

export function uninstallAddon(name: string): Operation {
  return {
    wording: {
      verb: 'Uninstall',
      doing: 'Uninstalling',
      planTitle: (cluster) => `Uninstall ${name} from ${cluster}?`,
      finished: (label) => `${name} is uninstalled from ${label}.`,
    },
    plan: (target, activity) =>
      planOnRunningCluster(target, activity, {}, (cluster) =>
        decide(target, cluster, name, activity),
      ),
    outcome: ({ cluster }) => ({
      isSuccess: true,
      report: [`${name} is uninstalled from ${cluster}.`],
      heading: { title: `${name} is uninstalled` },
    }),
  };
}

/** The add-ons that were removed from the spec, and that Slipway can uninstall. */
export async function listRemovedAddons(
  { session, spec }: Omit<OperationTarget, 'specFolder'>,
  activity: Activity,
): Promise<string[]> {
  const { machines } = await discoverCluster(session, identityOf(spec), activity.signal);
  const { value, fault } = await askKubernetes(session, machines, activity, (api) =>
    readInventories(api, activity.signal),
  );
  if (value) return leftBehind(spec, value);
  throw new SlipwayError(`The add-ons of ${spec.name} could not be read.`, {
    evidence: fault,
    hint: 'Start the cluster, then try again.',
  });
}
