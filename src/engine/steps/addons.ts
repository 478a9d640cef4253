/** Installs add-ons, each again only when it changed. */
import type { Addon } from '../../addons/addon';
import type { MachineRecord } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { groupBy } from '../../support/collections';
import { inRole, type ClusterScope } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { StepKey } from '../model/stepKey';
import type { AddonState, ToolDownload } from '../observe/addons';
import { proxmoxAccessOf } from '../observe/csi';
import { LOGINS_STEP, toolKeys, distributionToolKeys } from './stepOf';

export interface AddonPlan extends AddonState {
  pending: Addon[];
  /** The names of those that stay managed. */
  kept: string[];
}

export function addonKey({ name }: Addon): StepKey {
  return { kind: 'addon', target: name };
}

/** Keeps one digest for an add-on: on the join target, and on no other control plane. */
async function recordAddon(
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

/** Confirming the plan that lists them is the user's consent. An upgrade may need two versions. */
function downloading(scope: ClusterScope, name: string, downloads: ToolDownload[]): Work {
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

function installation(scope: ClusterScope, state: AddonPlan, addon: Addon): Work {
  const step: Step = {
    key: addonKey(addon),
    title: `Install ${addon.name}`,
    after: [...toolKeys(addon.tools), ...distributionToolKeys(scope)],
    async run(context, activity) {
      const toolbox = context.toolbox(scope);
      const access = await context.access(scope, activity);
      const api = await context.api(scope, activity);
      const dialer = context.session.guestDialer;
      const { csiToken } = await context.secrets(scope.cluster.spec, activity);
      const proxmox = { ...proxmoxAccessOf(context.session), csiToken };
      await addon.install({ api, access, toolbox, dialer, proxmox }, activity);
      await recordAddon(scope, [addon.name, addon.digest], context, activity);
    },
  };
  const action = state.installed.includes(addon.name) ? 'update' : 'create';
  return {
    changes: [{ action, target: `addon/${addon.name}`, summary: addon.summary }],
    steps: [step],
  };
}

/** Uninstalling could delete its data, so that is left to the user. */
function forgetting(scope: ClusterScope, name: string): Work {
  const step: Step = {
    key: { kind: 'forget-addon', target: name },
    title: `Stop managing ${name}`,
    run: (context, activity) => recordAddon(scope, [name, undefined], context, activity),
  };
  const summary =
    'No longer in the spec. It stays installed until you remove it with helm or kubectl';
  return { changes: [{ action: 'update', target: `addon/${name}`, summary }], steps: [step] };
}

export function addonWork(scope: ClusterScope, state: AddonPlan): Work {
  const dropped = state.installed.filter((name) => !state.kept.includes(name));
  return combine([
    ...[...groupBy(state.downloads, ({ need }) => need.name)].map(([name, downloads]) =>
      downloading(scope, name, downloads),
    ),
    ...state.pending.map((addon) => installation(scope, state, addon)),
    ...dropped.map((name) => forgetting(scope, name)),
  ]);
}
