import type { Lab } from '../lab/lab';

function runPod(lab: Lab, name: string, node: string, script: string, ...options: string[]) {
  const overrides = { spec: { nodeSelector: { 'kubernetes.io/hostname': node } } };
  return lab.kubectl([
    ...['run', name, '--image=busybox', `--overrides=${JSON.stringify(overrides)}`, ...options],
    ...['--command', '--', 'sh', '-c', `trap exit TERM; ${script}`],
  ]);
}

/** Both the pod and its Service are called `text`. */
export async function serveFromPod(lab: Lab, node: string, text: string): Promise<void> {
  await lab.kubectl(['wait', '--for=create', '--timeout=2m', 'serviceaccount/default']);
  const serve = `mkdir /www; echo ${text} >/www/index.html; httpd -f -h /www & wait`;
  await runPod(lab, text, node, serve, '--port=80', '--expose');
}

export async function readFromPod(lab: Lab, node: string, reader: string, host: string) {
  const read = `until wget -q -T 2 -O - 'http://${host}' 2>/dev/null; do sleep 1; done`;
  await runPod(lab, reader, node, read, '--restart=Never');
  const succeeded = '--for=jsonpath={.status.phase}=Succeeded';
  await lab.kubectl(['wait', succeeded, '--timeout=4m', `pod/${reader}`]);
  return (await lab.kubectl(['logs', reader])).trim();
}

/**
 * Serves `text` from a pod on one node, and returns what a pod on another node reads there.
 * That takes the scheduler, image pulls, both kubelets, kube-proxy and cluster DNS.
 */
export async function sendBetweenPods(lab: Lab, from: string, to: string, text: string) {
  await serveFromPod(lab, from, text);
  return readFromPod(lab, to, `${text}-reader`, text);
}

/** One pod on this node that a budget protects. It needs no CNI, since it uses the host's network. */
export async function runGuardedPod(lab: Lab, app: string, node: string): Promise<void> {
  const selector = { matchLabels: { app } };
  const preference = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] };
  const spec = {
    hostNetwork: true,
    tolerations: [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }],
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }],
      },
    },
    containers: [
      { name: app, image: 'busybox', command: ['sh', '-c', 'trap exit TERM; sleep 9999 & wait'] },
    ],
  };
  const template = { metadata: { labels: { app } }, spec };
  const items = [
    { apiVersion: 'apps/v1', kind: 'Deployment', spec: { replicas: 1, selector, template } },
    { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', spec: { minAvailable: 1, selector } },
  ].map((object) => ({ ...object, metadata: { name: app } }));
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await lab.kubectl(['apply', '--validate=false', '--filename=-'], list);
  await lab.kubectl(['rollout', 'status', '--timeout=3m', `deployment/${app}`]);
}
