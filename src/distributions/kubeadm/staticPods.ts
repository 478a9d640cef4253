/** Stops and restarts control-plane pods without the API, or crictl, which a node may lack. */
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, SECOND, waitFor } from '../../support/wait';

export const MANIFESTS = '/etc/kubernetes/manifests';
export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
/** The same grace period that the kubelet gives a container. */
const GRACE_MS = 30 * SECOND;
export const CTR = ['ctr', '--namespace', 'k8s.io'];

async function listIds(shell: Shell, kind: string, ...filters: string[]): Promise<string[]> {
  const command = [...CTR, kind, 'list', '--quiet', ...filters];
  return (await shell.run(command)).split('\n').filter(Boolean);
}

function containersOf(shell: Shell, component: string): Promise<string[]> {
  const labels = {
    'io.kubernetes.pod.namespace': 'kube-system',
    'io.kubernetes.pod.name': `${component}-${shell.machine}`,
    'io.kubernetes.container.name': component,
  };
  const filter = Object.entries(labels).map(([key, value]) => `labels."${key}"=="${value}"`);
  return listIds(shell, 'containers', filter.join(','));
}

/** Failures are ignored, because a container may exit by itself in the meantime. */
async function signalAll(shell: Shell, ids: string[], signal: string): Promise<void> {
  for (const id of ids) await shell.attempt([...CTR, 'tasks', 'kill', '--signal', signal, id]);
}

/** Resolves once none of these containers is running. */
async function stopContainers(shell: Shell, ids: string[], activity: Activity): Promise<void> {
  const stillRunning = async (): Promise<string[]> => {
    const running = await listIds(shell, 'tasks');
    return ids.filter((id) => running.includes(id));
  };
  await signalAll(shell, await stillRunning(), 'SIGTERM');
  const graceEnds = Date.now() + GRACE_MS;
  await waitFor(waitOn(shell, "the control plane's pods to stop", activity), async () => {
    const running = await stillRunning();
    if (Date.now() > graceEnds) await signalAll(shell, running, 'SIGKILL');
    return running.length > 0 ? new NotYet() : undefined;
  });
}

function waitOn(shell: Shell, what: string, activity: Activity): Parameters<typeof waitFor>[0] {
  return {
    what: `${what} on ${shell.machine}`,
    timeoutMs: 5 * MINUTE,
    hint: `See \`journalctl -u kubelet -u containerd\` on ${shell.machine}, then run the same command again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
}

/** For a node whose kubelet is stopped. etcd goes last, since the API server would wait for it. */
export async function stopStaticPods(shell: Shell, activity: Activity): Promise<void> {
  for (const component of COMPONENTS.toReversed())
    await stopContainers(shell, await containersOf(shell, component), activity);
}

/**
 * Stops the containers, and waits until the kubelet has created a replacement for each. The
 * replacement may not stay up yet, since etcd may lack quorum. Changing or moving a manifest would
 * not work: a kubelet stops no pod until it has reached the API.
 */
export async function restartStaticPods(shell: Shell, activity: Activity): Promise<void> {
  const earlier = new Map<string, string[]>();
  for (const component of COMPONENTS) {
    if (!(await shell.exists(`${MANIFESTS}/${component}.yaml`))) continue;
    earlier.set(component, await containersOf(shell, component));
  }
  await stopContainers(shell, [...earlier.values()].flat(), activity);
  await waitFor(waitOn(shell, "the control plane's pods to restart", activity), async () => {
    for (const [component, old] of earlier) {
      if ((await containersOf(shell, component)).every((id) => old.includes(id)))
        return new NotYet(`The kubelet has not restarted ${component} yet.`);
    }
  });
}
