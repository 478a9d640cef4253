/** Applies a config to a running node. Talos must not reboot itself, as it would not drain. */
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { retryWhileTransient } from '../../kubernetes/waits';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet } from '../../support/wait';
import { ToolError } from '../../tools/program';
import type { NodeJob, Reconfiguration } from '../lifecycle';
import { changesBootSettings } from './bootSettings';
import { machineConfig } from './machineConfig';
import { withNode } from './talosctl';

type Call = (...args: string[]) => Promise<string>;

export const APPLY_STAGED = ['apply-config', '--mode=staged', '--file=machine.yaml'];
export const APPLY_NOW = ['apply-config', '--mode=no-reboot', '--file=machine.yaml'];
export const READ_CONFIG = ['get', 'machineconfig', 'v1alpha1', '--output=jsonpath={.spec}'];
export const READ_KUBELET = ['get', 'services', 'kubelet', '--output=jsonpath={.spec.healthy}'];
export const READ_STATIC_PODS = ['get', 'staticpods', '--output=yaml'];

const CONTROL_PLANE_PODS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    annotations: z.record(z.string(), z.string()).default({}),
  }),
  status: z
    .object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).optional() })
    .optional(),
});

/** The refusal ends in a diff, which may hold secrets. Evidence is the end of the output. */
function asksForReboot(error: unknown): boolean {
  return error instanceof ToolError && /immediate mode|^[-+]/m.test(error.evidence ?? '');
}

async function withConfig<T>(
  { cluster, node, bootInputs, activity }: NodeJob,
  work: (call: Call, config: string) => Promise<T>,
): Promise<T> {
  const { config } = await machineConfig(cluster, node.machine, bootInputs);
  const files = { 'machine.yaml': config };
  return withNode(node, activity, (call) => work(call, config), { files });
}

/** Talos annotates each static pod with the versions of the settings that it was built from. */
async function outdatedPod(
  { node, api, activity }: NodeJob,
  call: Call,
): Promise<string | undefined> {
  const wanted = parseAllDocuments(await call(...READ_STATIC_PODS))
    .flatMap(
      (document) =>
        z.object({ spec: podSchema }).safeParse(document.toJS()).data?.spec.metadata ?? [],
    )
    .filter(({ name }) => CONTROL_PLANE_PODS.includes(name));
  if (wanted.length === 0) return 'Talos lists no control-plane pods.';
  for (const { name, annotations } of wanted) {
    const path = `/api/v1/namespaces/kube-system/pods/${name}-${node.machine.name}`;
    const { metadata, status } = podSchema.parse(await api.get(path, activity.signal));
    if (Object.entries(annotations).some(([key, value]) => metadata.annotations[key] !== value))
      return `${name} still has its old settings.`;
    if (!status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True'))
      return `${name} is not ready.`;
  }
  return undefined;
}

/** Old processes still respond for a while. Waiting keeps a bad config from the next node. */
function awaitInForce(job: NodeJob, call: Call): Promise<void> {
  const { name, role } = job.node.machine;
  const wait = {
    what: `${name} to run with its new config`,
    timeoutMs: 5 * MINUTE,
    hint: 'Slipway stopped before changing another machine. Check the console of this machine, correct the spec, then apply again.',
  };
  return retryWhileTransient(wait, job.activity, async () => {
    try {
      if ((await call(...READ_KUBELET)).trim() !== 'true')
        return new NotYet('Its kubelet is not healthy.');
      const fault = role === 'control-plane' ? await outdatedPod(job, call) : undefined;
      return fault ? new NotYet(fault) : undefined;
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return new NotYet(error.evidence, error);
    }
  });
}

async function applyNow(job: NodeJob, call: Call): Promise<void> {
  await call(...APPLY_NOW).catch((error: unknown) => {
    if (!asksForReboot(error)) throw error;
    throw new SlipwayError(`${job.node.machine.name} now needs a reboot for its new config.`, {
      hint: 'Something else changed its config during this run. Apply again.',
    });
  });
  await awaitInForce(job, call);
}

export const talosReconfiguration: Reconfiguration = {
  includes: [
    'dns',
    'domain',
    'httpProxy',
    'noProxy',
    'caCertificates',
    'registries',
    'registryLogins',
  ],

  needsReboot: (job) =>
    withConfig(job, async (call, config) => {
      try {
        await call(...APPLY_NOW, '--dry-run');
      } catch (error) {
        if (asksForReboot(error)) return true;
        throw error;
      }
      return changesBootSettings(await call(...READ_CONFIG), config);
    }),

  apply: (job, reboots) =>
    withConfig(job, async (call) => {
      await (reboots ? call(...APPLY_STAGED) : applyNow(job, call));
    }),
};
