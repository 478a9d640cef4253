/** Installs add-ons, and reinstalls an add-on only when it has changed. */
import type { Addon } from '../../addons/addon';
import { registryKey, type RegistryAccess } from '../../addons/helm/registry';
import { handOver, installAddon, isLeftAloneIn } from '../../addons/install';
import { secretSource } from '../../addons/secretTexts';
import { BEGUN } from '../../machines/givenSettings';
import type { MachineRecord } from '../../machines/record';
import type { ClusterSpec, SpecPath } from '../../spec/model';
import { secretsIn } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { groupBy } from '../../support/collections';
import { SlipwayError } from '../../support/errors';
import { entryOf, HANDED_OVER } from '../model/addonRecord';
import { inRole, type ClusterScope } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { StepKey } from '../model/stepKey';
import type { AddonState, ToolDownload } from '../observe/addons';
import { proxmoxAccessOf } from '../observe/csi';
import { LOGINS_STEP, toolKeys, distributionToolKeys } from './stepOf';

export interface AddonPlan extends AddonState {
  pending: Addon[];
  /** The names of the add-ons that Slipway still manages. */
  kept: string[];
}

export function addonKey({ name }: Addon): StepKey {
  return { kind: 'addon', target: name };
}

/** Records an add-on's digest on the join target, and removes it from the other control planes. */
export async function recordAddon(
  scope: ClusterScope,
  [name, digest]: [string, string | undefined],
  context: StepContext,
  activity: Activity,
): Promise<void> {
  for (const desired of inRole(scope, 'control-plane')) {
    const kept = desired === scope.joinTarget ? digest : undefined;
    if (kept === undefined && !desired.existing?.record.addons?.[name]) continue;
    await context.edit(desired, activity, ({ record }) => {
      const addons: MachineRecord['addons'] = { ...record.addons };
      if (kept === undefined) delete addons[name];
      else addons[name] = kept;
      return { record: { addons } };
    });
  }
}

/** The user consents to the downloads by confirming the plan. An upgrade may need two versions. */
export function downloading(scope: ClusterScope, name: string, downloads: ToolDownload[]): Work {
  const step: Step = {
    key: { kind: 'tool', target: name },
    title: `Download ${name}`,
    after: [LOGINS_STEP],
    async run(context, activity) {
      for (const { need } of downloads) await context.toolbox(scope).download(need, activity);
    },
  };
  const summary = `Download ${downloads.map((download) => download.summary).join('; and ')}`;
  return { changes: [{ action: 'create', target: `tool/${name}`, summary }], steps: [step] };
}

/** The `mirrors.registries` entry for the add-on's chart, and its path in the spec. */
function registryOf(
  { mirrors }: ClusterSpec,
  { release, isHandedOver }: Addon,
): [RegistryAccess | undefined, SpecPath] {
  const source = isHandedOver ? undefined : release?.source;
  const key = source?.kind === 'oci' ? registryKey(mirrors, source.url) : undefined;
  if (key === undefined) return [undefined, []];
  const access = { ...mirrors.registries[key], caCertificates: mirrors.caCertificates };
  return [access, ['mirrors', 'registries', key]];
}

/** Returns the add-on's entry for the record. */
async function install(
  scope: ClusterScope,
  { addon, isRecorded }: { addon: Addon; isRecorded: boolean },
  context: StepContext,
  activity: Activity,
): Promise<string> {
  const api = await context.api(scope, activity);
  if (addon.isHandedOver || (addon.mayBeInBackup && (await isLeftAloneIn(api, addon, activity)))) {
    await handOver(addon, api, activity);
    return HANDED_OVER;
  }
  if (addon.fault) throw new SlipwayError(addon.fault);
  const { spec } = scope.cluster;
  const { secrets = [] } = addon;
  const texts: string[] = [];
  for (const secret of secrets) texts.push(await context.secretReader.read(secret, activity));
  const { csiToken } = await context.secrets(spec, activity);
  const target = {
    api,
    access: await context.access(scope, activity),
    toolbox: context.toolbox(scope),
    dialer: context.session.guestDialer,
    proxmox: { ...proxmoxAccessOf(context.session), csiToken },
    secrets: secretSource(secrets, texts, activity.conceal),
    registry: await context.secretReader.reveal(...registryOf(spec, addon), activity),
  };
  // If this fails halfway, the next run reinstalls the add-on even if the spec was reverted.
  if (isRecorded) await recordAddon(scope, [addon.name, BEGUN], context, activity);
  const isHandedOver = await installAddon(addon, target, isRecorded, activity);
  return isHandedOver ? HANDED_OVER : entryOf(addon, texts);
}

function installation(scope: ClusterScope, state: AddonPlan, addon: Addon): Work {
  const { name, once, isHandedOver, mayBeInBackup, details } = addon;
  const secrets = [
    ...(addon.secrets ?? []),
    ...secretsIn(...registryOf(scope.cluster.spec, addon)),
  ];
  const installsOnce = once && !isHandedOver && !mayBeInBackup;
  const isRecorded = state.installed.includes(name);
  const step: Step = {
    key: addonKey(addon),
    title: `${isHandedOver || mayBeInBackup ? 'Hand over' : 'Install'} ${name}`,
    after: [...toolKeys(addon.tools), ...distributionToolKeys(scope)],
    secrets: mayBeInBackup ? [] : secrets,
    async run(context, activity) {
      const entry = await install(scope, { addon, isRecorded }, context, activity);
      await recordAddon(scope, [name, entry], context, activity);
    },
  };
  const action = isRecorded || isHandedOver || mayBeInBackup ? 'update' : 'create';
  const summary =
    addon.summary + (installsOnce ? '. Then it is handed over to Flux or Argo CD' : '');
  return {
    changes: [{ action, target: `addon/${name}`, summary, ...(details?.length && { details }) }],
    steps: [step],
  };
}

function describeForgetting({ inventories }: AddonPlan, name: string): string {
  const state = inventories?.get(name)?.state;
  if (state === 'handed-over') return 'No longer in the spec. Flux or Argo CD still manages it';
  const remedy = state
    ? `run \`slipway addon uninstall SPEC ${name}\``
    : 'remove it with helm or kubectl';
  return `No longer in the spec. It stays installed until you ${remedy}`;
}

/** Uninstalling could delete the add-on's data, so it needs a separate command. */
function forgetting(scope: ClusterScope, state: AddonPlan, name: string): Work {
  const step: Step = {
    key: { kind: 'forget-addon', target: name },
    title: `Stop managing ${name}`,
    run: (context, activity) => recordAddon(scope, [name, undefined], context, activity),
  };
  const summary = describeForgetting(state, name);
  return { changes: [{ action: 'update', target: `addon/${name}`, summary }], steps: [step] };
}

export function addonWork(scope: ClusterScope, state: AddonPlan): Work {
  const dropped = state.installed.filter((name) => !state.kept.includes(name));
  return combine([
    ...[...groupBy(state.downloads, ({ need }) => need.name)].map(([name, downloads]) =>
      downloading(scope, name, downloads),
    ),
    ...state.pending.map((addon) => installation(scope, state, addon)),
    ...dropped.map((name) => forgetting(scope, state, name)),
  ]);
}
