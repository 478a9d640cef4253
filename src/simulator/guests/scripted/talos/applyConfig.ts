/** `apply-config`, and the resources that show whether a config has taken effect. */
import { isDeepStrictEqual } from 'node:util';
import { minor } from 'semver';
import { stringify } from 'yaml';
import type { System } from '../system';
import { rpcError, type TalosCommands } from './api';
import { readMachineConfig, type MachineConfig } from './config';
import { linksOf } from './links';

// The `machine` keys that Talos's `CanApplyImmediate` allows. It ignores all other documents.
const immediateKeys =
  `ca acceptedCAs time certSANs install network sysfs sysctls logging controlPlane
  kubelet kernel registries pods seccompProfiles nodeAnnotations nodeLabels nodeTaints`.split(
    /\s+/,
  );
const controlPlanePods = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
// A kubelet polls for its static pods, so changes appear after a delay.
const kubeletDelayMs = 300;

/** Rejects changes that cannot be applied immediately. Talos 1.14 accepts every change. */
function requireImmediate(active: MachineConfig, next: MachineConfig, release: string): void {
  const [from, to]: Record<string, unknown>[] = [active.machine, next.machine];
  const changed = Object.keys({ ...from, ...to }).filter(
    (key) => !immediateKeys.includes(key) && !isDeepStrictEqual(from?.[key], to?.[key]),
  );
  if (minor(release) >= 14 || changed.length === 0) return;
  const diff = changed.map((key) => stringify({ [key]: to?.[key] }).replace(/^(?=.)/gm, '+    '));
  const reason = "this config change can't be applied in immediate mode";
  throw rpcError('InvalidArgument', `${reason}\ndiff:\n--- a\n+++ b\n${diff.join('')}`);
}

export function configCommands(
  system: System,
  booted: MachineConfig,
  release: string,
): TalosCommands {
  const { guest } = system;
  let active = booted;
  let version = 1;
  const podsOf = (): { name: string; annotations: Record<string, string> }[] => {
    const annotations = { 'talos.dev/config-version': String(version) };
    const names = active.machine.type === 'controlplane' ? controlPlanePods : [];
    return names.map((name) => ({ name, annotations }));
  };

  function showMirrorPods(): void {
    const nodeName = guest.membership?.name;
    for (const { name, annotations } of podsOf()) {
      const metadata = {
        name: `${name}-${nodeName}`,
        namespace: 'kube-system',
        annotations: { ...annotations, 'kubernetes.io/config.mirror': name },
      };
      const status = { conditions: [{ type: 'Ready', status: 'True' }] };
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { nodeName }, status };
      guest.talosCluster?.put(pod);
    }
  }

  return {
    'get-machineconfig': () => `${active.text}\n`,
    'get-kubelet-health': () => `${guest.membership !== undefined}\n`,
    'get-staticpods': () =>
      podsOf()
        .map((metadata) => stringify({ metadata: { id: metadata.name }, spec: { metadata } }))
        .join('---\n'),
    'apply-staged'(text) {
      guest.talosConfig = readMachineConfig(text);
      return '';
    },
    'apply-dry-run'(text) {
      requireImmediate(active, readMachineConfig(text), release);
      return '';
    },
    'apply-now'(text) {
      const next = readMachineConfig(text);
      requireImmediate(active, next, release);
      showMirrorPods();
      if (!isDeepStrictEqual(active.cluster, next.cluster)) version++;
      if (!isDeepStrictEqual(active.LinkConfig, next.LinkConfig))
        system.links = linksOf(system, next);
      active = guest.talosConfig = next;
      const servers = next.ResolverConfig[0]?.nameservers.map(({ address }) => address) ?? [];
      if (servers.length > 0) for (const link of system.links) link.nameservers = servers;
      setTimeout(showMirrorPods, kubeletDelayMs).unref();
      return '';
    },
  };
}
