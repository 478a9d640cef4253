/** Reads a cluster created outside Slipway, through one of our control planes. */
import { checkForeignAddons } from '../../addons/foreign';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { distributionCalled } from '../../distributions/registry';
import type { TakeoverJob } from '../../distributions/takeover';
import type { KubernetesApi } from '../../kubernetes/api';
import { listNodes } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import { addressOf, type MachineRecord } from '../../machines/record';
import { MASKED, type GuestHandle } from '../../machines/system';
import { replaceSecrets } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { withLinks } from '../connections/guestLinks';
import { assignTo } from '../model/assignment';
import {
  foreignNodesAmong,
  joinedServer,
  type ForeignCluster,
  type ForeignNode,
} from '../model/foreign';
import type { ObservedMachine } from '../model/machines';
import { askKubernetes, hasApi, type Answer } from './kubernetes';

export async function listForeignNodes(
  api: KubernetesApi,
  controlPlane: GuestHandle,
  machines: { record: MachineRecord }[],
  { signal }: Activity,
): Promise<ForeignNode[]> {
  const { lifecycle } = distributionCalled(controlPlane.record.cluster.distribution);
  const nodes = await listNodes(api, signal);
  const members = (await lifecycle?.takeover?.etcdMembers(controlPlane, nodes)) ?? [];
  return foreignNodesAmong(nodes, members, machines);
}

/** The spec's secrets are masked here. */
function jobFor(
  planned: PlannedCluster,
  guest: GuestHandle,
  machines: ObservedMachine[],
): Pick<TakeoverJob, 'cluster' | 'node'> | undefined {
  const address = addressOf(guest.record);
  const assigned = assignTo(planned.spec, machines).machines;
  const machine = assigned.find(({ role }) => role === 'control-plane');
  const spec = replaceSecrets(planned.spec, [], () => MASKED);
  const cluster = { ...planned, spec, apiAddress: spec.api.address ?? address };
  const { name } = guest.record;
  return machine && { cluster, node: { ...guest, machine: { ...machine, name, address } } };
}

async function compareWithSpec(
  job: TakeoverJob,
  distribution: Distribution,
): Promise<Omit<ForeignCluster, 'nodes'>> {
  const { cluster, node, api, activity } = job;
  const { takeover } = distribution.lifecycle ?? {};
  const [endpoint, features, ofSettings = [], ofAddons] = await Promise.all([
    takeover?.endpoint?.(job),
    distribution.features?.read(node),
    takeover?.compare(job),
    checkForeignAddons(api, distribution.addons(cluster), activity.signal),
  ]);
  return { endpoint, features, obstacles: [...ofSettings, ...ofAddons] };
}

/** Undefined if Slipway owns the entire cluster, or if none of our control planes is running. */
export async function observeForeign(
  session: Session,
  { machines, planned }: { machines: ObservedMachine[]; planned?: PlannedCluster },
  activity: Activity,
): Promise<Answer<ForeignCluster> | undefined> {
  if (!joinedServer(machines) || !hasApi(machines)) return undefined;
  return askKubernetes(session, machines, activity, (api, _apiAt, record) =>
    withLinks(session, async (links) => {
      const guest = links.guest(record, activity);
      const nodes = await listForeignNodes(api, guest, machines, activity);
      const job = planned && jobFor(planned, guest, machines);
      if (!job) return { nodes };
      const distribution = distributionCalled(record.cluster.distribution);
      return { nodes, ...(await compareWithSpec({ ...job, api, activity }, distribution)) };
    }),
  );
}
