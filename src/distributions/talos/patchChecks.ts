/** Finds patches that contradict Slipway's settings, or that would hide a node from Slipway. */
import type { ClusterSpec, Problem } from '../../spec/model';
import { error, formatPath } from '../../spec/problems';
import { isRawMap } from '../../spec/settings';
import { patchesByPool, valueAt, type WrittenPatch } from './patches';
import { JSON_PATCH } from './patchSchema';

const NAMING =
  "A node is named after its machine. Remove this key, and set `name` under the pool's `machines`.";

/** By dotted path, what to do instead. */
const RESERVED_KEYS: Record<string, string> = {
  'machine.network.hostname': NAMING,
  'machine.features.stableHostname': NAMING,
  'machine.kubelet.extraArgs.hostname-override': NAMING,
  'machine.kubelet.skipNodeRegistration': 'Every machine must register as a node. Remove it.',
};

/** Talos rejects these keys when there is also a ResolverConfig. */
const RESOLVER_KEYS: Record<string, string> = {
  'machine.network.nameservers': 'Use `network.dns`.',
  'machine.network.searchDomains': 'Use `network.domain`, or patch the ResolverConfig document.',
  'machine.network.disableSearchDomain': 'Patch the ResolverConfig document.',
};

function hasResolverConfig({ network }: ClusterSpec, patches: WrittenPatch[]): boolean {
  const last = patches.findLast(({ patch }) => patch.kind === 'ResolverConfig');
  if (last) return last.patch.$patch !== 'delete';
  return network.dns.length > 0 || Boolean(network.domain);
}

function refusal(path: Problem['path'], fix: string): Problem {
  return { ...error(path, `${formatPath(path)} is managed by Slipway. ${fix}`), onKey: true };
}

function checkKeys({ patch, path }: WrittenPatch, reserved: Record<string, string>): Problem[] {
  return Object.entries(reserved).flatMap(([dotted, fix]) => {
    const keys = dotted.split('.');
    const value = valueAt(patch, keys);
    // A map here is `$patch: delete`, and that sets nothing.
    return value && !isRawMap(value) ? refusal([...path, ...keys], fix) : [];
  });
}

function checkHostnameConfig({ patch, path }: WrittenPatch): Problem[] {
  if (patch.kind !== 'HostnameConfig') return [];
  const changes = {
    hostname: Boolean(patch.hostname),
    auto: patch.auto === 'stable',
    $patch: patch.$patch === 'delete',
  };
  const key = Object.entries(changes).find(([, changesName]) => changesName)?.[0];
  return key ? [refusal([...path, key], NAMING)] : [];
}

function checkForm({ patch, path }: WrittenPatch): Problem[] {
  return 'op' in patch && 'path' in patch
    ? [error(path, `${formatPath(path)}: ${JSON_PATCH}`)]
    : [];
}

export function checkPatches(spec: ClusterSpec): Problem[] {
  return patchesByPool(spec).flatMap((patches) => {
    const reserved = { ...RESERVED_KEYS, ...(hasResolverConfig(spec, patches) && RESOLVER_KEYS) };
    return patches.flatMap((one) => [
      ...checkForm(one),
      ...checkKeys(one, reserved),
      ...checkHostnameConfig(one),
    ]);
  });
}
