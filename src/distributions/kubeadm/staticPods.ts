/** Restarts the control plane's pods without the API, and without crictl, which a node may lack. */
import { parseDocument, Scalar } from 'yaml';
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';

const MANIFESTS = '/etc/kubernetes/manifests';
const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const ANNOTATION = 'slipway/restarted-at';

async function listIds(shell: Shell, kind: string, ...filters: string[]): Promise<string[]> {
  const command = ['ctr', '--namespace', 'k8s.io', kind, 'list', '--quiet', ...filters];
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

/** A changed manifest is a new pod. Moving it away instead would leave none if the run were killed. */
async function annotate(shell: Shell, component: string): Promise<void> {
  const path = `${MANIFESTS}/${component}.yaml`;
  const manifest = parseDocument(await shell.readFile(path));
  if (manifest.errors.length > 0) {
    throw new SlipwayError(`${path} on ${shell.machine} is not valid YAML.`, {
      hint: 'Repair it, then run the same command again.',
    });
  }
  const now = new Scalar(new Date().toISOString());
  // Unquoted, it is a timestamp in YAML 1.1, and an annotation must be a string.
  now.type = Scalar.QUOTE_DOUBLE;
  manifest.setIn(['metadata', 'annotations', ANNOTATION], now);
  // The kubelet passes over a name that starts with a dot, and so never reads half a file.
  const draft = `${MANIFESTS}/.${component}.yaml`;
  const content = manifest.toString({ lineWidth: 0, indentSeq: false });
  await shell.writeFile({ path: draft, content, mode: '0600' });
  await shell.run(['mv', '-f', draft, path]);
}

/** Ends when each has a new container. That need not stay up yet, since etcd may lack its quorum. */
export async function restartStaticPods(shell: Shell, activity: Activity): Promise<void> {
  const earlier = new Map<string, string[]>();
  for (const component of COMPONENTS) {
    if (!(await shell.exists(`${MANIFESTS}/${component}.yaml`))) continue;
    earlier.set(component, await containersOf(shell, component));
    await annotate(shell, component);
  }
  const wait = {
    what: `the kubelet on ${shell.machine} to restart the control plane's pods`,
    timeoutMs: 5 * MINUTE,
    hint: `See \`journalctl -u kubelet\` on ${shell.machine}, then run the same command again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () => {
    const running = await listIds(shell, 'tasks');
    for (const [component, old] of earlier) {
      if (old.some((id) => running.includes(id)))
        return new NotYet(`The old ${component} still runs.`);
      if ((await containersOf(shell, component)).every((id) => old.includes(id)))
        return new NotYet(`There is no new ${component} yet.`);
    }
  });
}
