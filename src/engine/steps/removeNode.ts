/** Removes a node from Kubernetes and etcd. Its machine may be running, stopped or deleted. */
import type { KubernetesApi } from '../../kubernetes/api';
import { findNode, nodePath } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import type { OwnedGuest } from '../../machines/owned';
import { startMachine, stopMachine } from '../../machines/power';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { NotYet } from '../../support/wait';
import { isJoinedControlPlane, isQuorum } from '../model/controlPlane';
import { inRole, type ClusterScope } from '../model/machines';
import type { StepContext } from '../model/stepContext';
import { askApi } from './cordon';
import { controlPlaneFaults, workingRecords } from './health';

export interface NodeRemoval {
  name: string;
  isControlPlane: boolean;
  /** The node's machine, if it is running. */
  running?: OwnedGuest;
}

/** A finalizer may keep the Node until its etcd member is removed. */
export function deleteNode(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const wait = {
    what: `the node ${name} to be deleted`,
    hint: `Run \`kubectl describe node ${name}\` to see what blocks the deletion. Then apply again.`,
  };
  return retryWhileTransient(wait, activity, async () => {
    await api.deleteIfPresent(nodePath(name), activity.signal);
    return (await findNode(api, name, activity.signal)) && new NotYet();
  });
}

/** For a control plane that would rejoin by itself once its Node is deleted. */
async function stopAndDeleteNode(
  scope: ClusterScope,
  guest: OwnedGuest,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  const { name } = guest.record;
  const api = await context.api(scope, activity);
  const later = scope.toRemove
    .filter(isJoinedControlPlane)
    .map(({ record }) => record)
    .filter((record) => record.name !== name && !context.hasRemoved(record.name));
  const staying = workingRecords(inRole(scope, 'control-plane'), context);
  const others = [...staying, ...later];
  const countWorking = async (): Promise<number> =>
    others.length - (await controlPlaneFaults(scope, others, context, activity)).length;

  if (isQuorum(scope, await countWorking(), others.length + 1)) {
    await stopMachine(client, guest, activity);
    return deleteNode(api, name, activity);
  }
  // etcd needs this member's vote to remove it, so stop it in the seconds before it rejoins.
  await deleteNode(api, name, activity);
  await stopMachine(client, guest, activity);
  if ((await countWorking()) > 0) return;
  await startMachine(client, guest, activity);
  throw new SlipwayError(
    `${name} was started again, because the cluster did not respond without it. It may have rejoined etcd before it stopped.`,
    {
      hint: `Apply again once the cluster responds. If ${name} is reachable over SSH by then, Slipway prevents it from rejoining.`,
    },
  );
}

/** Afterwards, the other control planes' records no longer make this one look lost. */
export async function removeFromPeers(
  scope: ClusterScope,
  name: string,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const controlPlanes = inRole(scope, 'control-plane');
  if (controlPlanes.some(({ machine }) => machine.name === name)) return;
  for (const desired of controlPlanes.filter(({ existing }) => existing)) {
    await context.edit(desired, activity, ({ record: { peers } }) =>
      peers?.includes(name) ? { record: { peers: peers.filter((peer) => peer !== name) } } : {},
    );
  }
}

export async function removeNode(
  scope: ClusterScope,
  { name, isControlPlane, running }: NodeRemoval,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { joinTarget, distribution } = scope;
  const api = await context.api(scope, activity);
  let mayRejoin = false;
  if (isControlPlane && joinTarget) {
    activity.status(`Removing ${name} from the control plane`);
    const guest = running && context.links.guest(running.record, activity);
    const node = await askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
    const departure = { name, guest, isRegistered: node !== undefined };
    const survivor = context.node(joinTarget, activity);
    const outcome = await distribution.lifecycle?.removeEtcdMember?.(
      { ...departure, survivor },
      activity,
    );
    mayRejoin = outcome === 'may-rejoin';
  }
  if (running && mayRejoin) await stopAndDeleteNode(scope, running, context, activity);
  else await deleteNode(api, name, activity);
  if (isControlPlane) await removeFromPeers(scope, name, context, activity);
  context.rememberRemoved(name);
}
