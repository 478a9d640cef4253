/** Takes a node out of Kubernetes and etcd. Its machine may be running, off or gone. */
import { KubernetesError, type KubernetesApi } from '../../kubernetes/api';
import { findNode, nodePath } from '../../kubernetes/nodes';
import { patiently } from '../../kubernetes/waits';
import type { OwnedGuest } from '../../machines/owned';
import { startMachine, stopMachine } from '../../machines/power';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { NotYet } from '../../support/wait';
import { inRole, type Blueprint } from '../plan/members';
import type { RunContext } from '../run/context';
import { askApi } from './cordon';
import { controlPlaneFaults, workingRecords } from './health';
import { isJoinedControlPlane, isQuorum } from './quorum';

export interface Departing {
  name: string;
  isControlPlane: boolean;
  /** Its machine, if that runs. */
  running?: OwnedGuest;
}

/** A finalizer may hold the Node until its etcd member is gone. */
function deleteNode(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const wait = {
    what: `the node ${name} to be deleted`,
    hint: `\`kubectl describe node ${name}\` shows what holds it. Then apply again.`,
  };
  return patiently(wait, activity, async () => {
    await api.delete(nodePath(name), activity.signal).catch((error: unknown) => {
      if (!(error instanceof KubernetesError && error.status === 404)) throw error;
    });
    return (await findNode(api, name, activity.signal)) && new NotYet();
  });
}

/** For a control plane that would join again by itself once its Node is gone. */
async function stopAndDeleteNode(
  blueprint: Blueprint,
  guest: OwnedGuest,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  const { name } = guest.record;
  const api = await context.api(blueprint, activity);
  const later = blueprint.leavers
    .filter(isJoinedControlPlane)
    .map(({ record }) => record)
    .filter((record) => record.name !== name && !context.departed.has(record.name));
  const staying = workingRecords(inRole(blueprint, 'control-plane'), context);
  const others = [...staying, ...later];
  const countWorking = async (): Promise<number> =>
    others.length - (await controlPlaneFaults(blueprint, others, context, activity)).length;

  if (isQuorum(blueprint, await countWorking(), others.length + 1)) {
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
async function strikeOff(
  blueprint: Blueprint,
  name: string,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const controlPlanes = inRole(blueprint, 'control-plane');
  if (controlPlanes.some(({ machine }) => machine.name === name)) return;
  for (const member of controlPlanes.filter(({ existing }) => existing)) {
    await context.edit(member, activity, ({ record: { peers } }) =>
      peers?.includes(name) ? { record: { peers: peers.filter((peer) => peer !== name) } } : {},
    );
  }
}

export async function depart(
  blueprint: Blueprint,
  { name, isControlPlane, running }: Departing,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const { seed, distribution } = blueprint;
  const api = await context.api(blueprint, activity);
  let mayRejoin = false;
  if (isControlPlane && seed) {
    activity.status(`Taking ${name} out of the control plane`);
    const guest = running && context.links.guest(running.record, activity);
    const node = await askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
    const departure = { name, guest, isRegistered: node !== undefined };
    const survivor = context.node(seed, activity);
    const outcome = await distribution.lifecycle?.removeEtcdMember?.(
      { ...departure, survivor },
      activity,
    );
    mayRejoin = outcome === 'may-rejoin';
  }
  if (running && mayRejoin) await stopAndDeleteNode(blueprint, running, context, activity);
  else await deleteNode(api, name, activity);
  if (isControlPlane) await strikeOff(blueprint, name, context, activity);
  context.departed.add(name);
}
