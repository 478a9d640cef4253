/** Detects when the bootstrap has finished, as `openshift-install wait-for` does. */
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { listNodes } from '../../kubernetes/nodes';
import type { Workstation } from '../../machines/system';
import type { Problem } from '../../spec/model';
import { error, warning } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { throwIfCancelled } from '../../support/errors';
import type { Hint } from '../../support/hints';
import { DeadlineError, MINUTE } from '../../support/wait';
import type { PlannedCluster } from '../distribution';
import { conditionsSchema, find, findCondition, Pending, watch, withApi } from './clusterApi';
import { countOf, settingsDigest } from './installConfig';
import { readInstallation } from './secrets';

const HOUR = 60 * MINUTE;
const CERTIFICATE_HOURS = 24;
// The cluster rotates those certificates well before they expire, which can break an installation.
const ADVISED_HOURS = 12;

const completeSchema = z.object({ data: z.object({ status: z.literal('complete') }) });
const etcdSchema = z.object({ status: z.object({ conditions: conditionsSchema }).optional() });

async function isBootstrapped(api: KubernetesApi, activity: Activity): Promise<boolean> {
  const report = await find(api, '/api/v1/namespaces/kube-system/configmaps/bootstrap', activity);
  return completeSchema.safeParse(report).success;
}

/** etcd could lose quorum if the bootstrap machine were deleted while it is still a member. */
async function awaitEtcd(api: KubernetesApi, activity: Activity): Promise<void> {
  const wait = { what: 'etcd to remove the bootstrap machine', minutes: 10, hint: '' };
  await watch(wait, activity, async () => {
    const etcd = await api.get('/apis/operator.openshift.io/v1/etcds/cluster', activity.signal);
    const conditions = etcdSchema.parse(etcd).status?.conditions ?? [];
    if (!findCondition(conditions, 'EtcdBootstrapMemberRemoved'))
      return new Pending('that machine is still a member');
  }).catch((fault: unknown) => {
    // The installer also continues, because the bootstrap machine has already reported completion.
    if (!(fault instanceof DeadlineError)) throw fault;
    activity.warn(fault.message);
  });
}

export async function awaitBootstrap(
  { spec }: PlannedCluster,
  api: KubernetesApi,
  activity: Activity,
): Promise<void> {
  const wait = {
    what: 'the bootstrap to finish',
    minutes: 75,
    hint: [
      { action: 'logs' },
      " with the bootstrap machine's name shows how far it got. Check the load balancer's pools, and that the machines can pull images. Then apply again to resume.",
    ] satisfies Hint,
  };
  await watch(wait, activity, async () => {
    if (await isBootstrapped(api, activity)) return undefined;
    const ready = (await listNodes(api, activity.signal)).filter((node) => node.ready);
    return new Pending(`${ready.length} of ${countOf(spec, 'control-plane')} control planes Ready`);
  });
  await awaitEtcd(api, activity);
}

export async function checkIgnitionFiles(
  cluster: PlannedCluster,
  workstation: Workstation,
  activity: Activity,
): Promise<Problem[]> {
  const { name } = cluster.spec;
  const installation = await readInstallation(workstation.home, name, cluster.secretsId);
  if (installation.settings !== settingsDigest(cluster.spec)) {
    const message = `The Ignition files of ${name} were generated from different settings. The machine counts, networks, keys, mirrors or \`okd\` settings have changed since then. Revert those changes, or destroy the cluster and apply again.`;
    return [error(['name'], message)];
  }
  const hours = Math.floor((Date.now() - Date.parse(installation.createdAt)) / HOUR);
  if (hours < ADVISED_HOURS) return [];
  // A cluster keeps installing itself after Slipway is stopped.
  const isDone = await withApi(cluster, installation, workstation, (api) =>
    isBootstrapped(api, activity),
  ).catch(() => throwIfCancelled(activity.signal));
  if (isDone) return [];

  const age = `The Ignition files of ${name} are ${hours} hours old`;
  const remedy = 'destroy the cluster and apply again, which generates new files.';
  if (hours < CERTIFICATE_HOURS) {
    return [
      warning(
        ['name'],
        `${age}, and expire after ${CERTIFICATE_HOURS} hours. If the bootstrap stalls, ${remedy}`,
      ),
    ];
  }
  const message = `${age} and have expired. The cluster's API does not report that the bootstrap has finished. Check whether its machines are powered off or unreachable. If not, ${remedy}`;
  return [error(['name'], message)];
}
