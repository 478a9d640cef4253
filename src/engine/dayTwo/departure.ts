/** Takes a node out of Kubernetes and etcd. Its machine may be running, off or gone. */
import { KubernetesError, type KubernetesApi } from '../../kubernetes/api';
import { findNode, nodePath } from '../../kubernetes/nodes';
import { patiently } from '../../kubernetes/waits';
import type { MachineRecord } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { NotYet } from '../../support/wait';
import { inRole, type Blueprint } from '../plan/members';
import type { RunContext } from '../run/context';
import { askApi } from './cordon';

export interface Departing {
  name: string;
  isControlPlane: boolean;
  /** The record of its machine, if that runs. */
  running?: MachineRecord;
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
  if (isControlPlane && seed) {
    activity.status(`Taking ${name} out of the control plane`);
    const guest = running && context.links.guest(running, activity);
    const node = await askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
    const departure = { name, guest, isRegistered: node !== undefined };
    const survivor = context.node(seed, activity);
    await distribution.lifecycle?.removeEtcdMember?.({ ...departure, survivor }, activity);
  }
  await deleteNode(api, name, activity);
  if (isControlPlane) await strikeOff(blueprint, name, context, activity);
  context.departed.add(name);
}
