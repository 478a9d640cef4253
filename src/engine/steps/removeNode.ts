/** Takes a node out of Kubernetes and etcd. Its machine may be running, off or gone. */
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
  /** Its machine, if that runs. */
  running?: OwnedGuest;
}

/** A finalizer may hold the Node until its etcd member is gone. */
export function deleteNode(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const wait = {
    what: `the node ${name} to be deleted`,
    hint: `\`kubectl describe node ${name}\` shows what holds it. Then apply again.`,
  };
  return retryWhileTransient(wait, activity, async () => {
    await api.deleteIfPresent(nodePath(name), activity.signal);
    return (await findNode(api, name, activity.signal)) && new NotYet();
  });
}

/** For a control plane that would join again by itself once its Node is gone. */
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
  // etcd needs its vote to drop it, so it can be stopped only in the seconds before it is back.
  await deleteNode(api, name, activity);
  await stopMachine(client, guest, activity);
  if ((await countWorking()) > 0) return;
  await startMachine(client, guest, activity);
  throw new SlipwayError(
    `${name} was started again, since the cluster did not answer without it. It may have rejoined etcd before it was off.`,
    {
      hint: `Once the cluster answers, apply again. If ${name} answers on SSH by then, it is kept from rejoining.`,
    },
  );
}

/** The other control planes then no longer take it for one that was lost. */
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
    activity.status(`Taking ${name} out of the control plane`);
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
