/** Restarts the control plane's pods without the API, and without crictl, which a node may lack. */
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, SECOND, waitFor } from '../../support/wait';

const MANIFESTS = '/etc/kubernetes/manifests';
const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
/** As long as the kubelet gives a container to stop. */
const GRACE_MS = 30 * SECOND;
const CTR = ['ctr', '--namespace', 'k8s.io'];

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

/** One may end by itself meanwhile, so a failure means nothing. */
async function signalAll(shell: Shell, ids: string[], signal: string): Promise<void> {
  for (const id of ids) await shell.attempt([...CTR, 'tasks', 'kill', '--signal', signal, id]);
}

/**
 * Stops their containers, and ends when the kubelet has made a new one for each. That need not stay
 * up yet, since etcd may lack its quorum. Changing or moving a manifest would do nothing: a kubelet
 * stops no pod until it has reached the API.
 */
export async function restartStaticPods(shell: Shell, activity: Activity): Promise<void> {
  const earlier = new Map<string, string[]>();
  for (const component of COMPONENTS) {
    if (!(await shell.exists(`${MANIFESTS}/${component}.yaml`))) continue;
    earlier.set(component, await containersOf(shell, component));
  }
  const stillRunning = async (): Promise<string[]> => {
    const running = await listIds(shell, 'tasks');
    return [...earlier.values()].flat().filter((id) => running.includes(id));
  };
  await signalAll(shell, await stillRunning(), 'SIGTERM');
  const graceEnds = Date.now() + GRACE_MS;
  const wait = {
    what: `the kubelet on ${shell.machine} to restart the control plane's pods`,
    timeoutMs: 5 * MINUTE,
    hint: `See \`journalctl -u kubelet\` on ${shell.machine}, then run the same command again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () => {
    const running = await stillRunning();
    if (Date.now() > graceEnds) await signalAll(shell, running, 'SIGKILL');
    for (const [component, old] of earlier) {
      if (old.some((id) => running.includes(id)))
        return new NotYet(`The old ${component} still runs.`);
      if ((await containersOf(shell, component)).every((id) => old.includes(id)))
        return new NotYet(`There is no new ${component} yet.`);
    }
  });
}
