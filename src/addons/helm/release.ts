import { major } from 'semver';
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { retryWhileTransient } from '../../kubernetes/waits';
import type { RawConfig } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { toYaml } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { NotYet } from '../../support/wait';
import { HELM } from '../../tools/helm';
import { ToolError } from '../../tools/program';
import type { AddonTarget } from '../addon';
import type { ReleaseName } from './history';
import { prepareChart, type ChartSource } from './source';
import { withHelm, type HelmTarget, type Workspace } from './workspace';

export interface Release extends ReleaseName {
  source: ChartSource;
  values: RawConfig;
  /** Waits until the release's pods are ready. */
  wait?: boolean;
}

const revisionsSchema = z.object({
  items: z.array(z.object({ metadata: z.object({ name: z.string() }) })),
});

/**
 * A killed helm leaves its revision pending, and Helm then refuses every later revision. Once that
 * record is deleted, the next run takes over the objects that were already created.
 */
async function dropPendingRevisions(
  api: KubernetesApi,
  { name, namespace }: Release,
  activity: Activity,
): Promise<void> {
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;
  const pending = 'status in (pending-install,pending-upgrade,pending-rollback)';
  const query = new URLSearchParams({ labelSelector: `owner=helm,name=${name},${pending}` });
  const found = revisionsSchema.parse(await api.get(`${secrets}?${query}`, activity.signal));
  for (const { metadata } of found.items) {
    await api.delete(`${secrets}/${metadata.name}`, activity.signal);
    activity.log(`Deleted ${metadata.name}, the record of an interrupted helm run`);
  }
}

async function upgrade(
  { api, toolbox, registry }: AddonTarget,
  release: Release,
  workspace: Workspace,
  activity: Activity,
): Promise<void> {
  const { name, namespace, source, values } = release;
  const waiting = release.wait ? ', and waiting up to 10 minutes for its pods' : '';
  activity.status(`Installing the release ${name}${waiting}`);
  const chart = await prepareChart(source, workspace, toolbox.chartMirror, activity, registry);
  const args = ['upgrade', name, ...chart, '--install', `--namespace=${namespace}`];
  args.push('--create-namespace', '--reset-values', '--values=-', '--timeout=10m');
  // Not the default, because the pods may need a node that has not joined yet, or a later add-on.
  if (release.wait) args.push('--wait');
  // Helm 4 would otherwise refuse to upgrade objects whose fields a controller has filled in.
  if (major(await toolbox.versionOf(HELM, activity.signal)) >= 4) args.push('--server-side=false');

  const wait = {
    what: `the cluster to accept the release ${name}`,
    hint: 'Check that the pods of the earlier add-ons are running, then apply again.',
  };
  await retryWhileTransient(wait, activity, async () => {
    await dropPendingRevisions(api, release, activity);
    try {
      await workspace.helm(args, toYaml(values));
      return undefined;
    } catch (error) {
      const evidence = error instanceof ToolError ? error.evidence : undefined;
      if (evidence?.includes('failed calling webhook')) return new NotYet(evidence);
      throw error;
    }
  });
  activity.log(`Installed the release ${name} in the namespace ${namespace}`);
}

/** Installs or upgrades, so that the release has these values and no others. */
export async function installRelease(
  target: AddonTarget,
  release: Release,
  activity: Activity,
): Promise<void> {
  try {
    await withHelm(target, activity, (workspace) => upgrade(target, release, workspace, activity));
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const pods = release.wait
      ? ` If its pods did not become ready, see \`kubectl get pods -n ${release.namespace}\`.`
      : '';
    throw new SlipwayError(`helm could not install the release ${release.name}.`, {
      evidence: error.evidence ?? error.message,
      hint: `Check the chart, its version and its values, and that this computer can reach its repository.${pods} Then apply again.`,
      cause: error,
    });
  }
}

export async function uninstallRelease(
  target: HelmTarget,
  { name, namespace }: ReleaseName,
  activity: Activity,
): Promise<void> {
  activity.status(`Uninstalling the release ${name}, and waiting until its objects are deleted`);
  const args = ['uninstall', name, `--namespace=${namespace}`, '--wait', '--timeout=10m'];
  await withHelm(target, activity, async ({ helm }) => void (await helm(args)));
}
