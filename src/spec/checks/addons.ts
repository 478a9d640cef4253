import { listInWords } from '../../support/format';
import { addonEntries, beforeCilium, orderAddons, type AddonEntry } from '../addonOrder';
import type { Problem, SpecPath } from '../model';
import { closest, didYouMean, error, formatPath, warning } from '../problems';
import { clashes, type CheckContext } from './context';

const MAX_CYCLES = 10;

/** The keys without which the API refuses a Secret of that type. */
const REQUIRED_KEYS = new Map([
  ['kubernetes.io/tls', ['tls.crt', 'tls.key']],
  ['kubernetes.io/dockerconfigjson', ['.dockerconfigjson']],
  ['kubernetes.io/dockercfg', ['.dockercfg']],
  ['kubernetes.io/ssh-auth', ['ssh-privatekey']],
]);

function onKey(path: SpecPath, message: string): Problem {
  return { ...error(path, `${formatPath(path)} ${message}`), onKey: true };
}

function hasKubeVip({ file, rules }: CheckContext): boolean {
  const { address, haproxy, external } = file.api ?? {};
  return address !== undefined && !haproxy && !external && !rules.nodes.ownSystem;
}

function* checkBuiltIns(context: CheckContext): Generator<Problem> {
  const { spec, failures } = context;
  const { cilium, kubeVip } = spec.addons;
  if (cilium && spec.network.cni !== 'cilium' && !failures.touch(['network', 'cni'])) {
    const fix = spec.network.cni ? 'Set "cni: cilium" under network, or remove it.' : 'Remove it.';
    yield onKey(['addons', 'cilium'], `has settings for Cilium, which is not the CNI. ${fix}`);
  }
  if (kubeVip && !hasKubeVip(context) && !failures.touch(['api'])) {
    yield onKey(
      ['addons', 'kubeVip'],
      'has settings for kube-vip, which this cluster does not run. Remove it.',
    );
  }
}

function* checkOwnPools({ file, spec, failures }: CheckContext): Generator<Problem> {
  const { metallb, charts, manifests } = spec.addons;
  if (!metallb || file.addons?.metallb?.addresses || failures.touch(['addons'])) return;
  if (manifests.length + Object.keys(charts).length > 0) return;
  const message =
    'addons.metallb has no addresses, and no manifest or chart defines an address pool. LoadBalancer Services will get no address until you add a pool.';
  yield { ...warning(['addons', 'metallb'], message), onKey: true };
}

function* checkSecrets({ spec, failures }: CheckContext): Generator<Problem> {
  const secrets = Object.entries(spec.addons.secrets).map(([key, secret]) => {
    return { ...secret, name: secret.name ?? key, path: ['addons', 'secrets', key] };
  });
  for (const { type, data, path } of secrets) {
    if (failures.touch([...path, 'data'])) continue;
    const lacking = (REQUIRED_KEYS.get(type) ?? []).filter((key) => !Object.hasOwn(data, key));
    if (lacking.length > 0)
      yield onKey([...path, 'data'], `needs ${listInWords(lacking)} for the type ${type}.`);
    else if (Object.keys(data).length === 0)
      yield onKey([...path, 'data'], 'needs at least one key, as in "token: { env: NAME }".');
  }
  for (const [one, other] of clashes(secrets, ({ namespace, name }) => `${namespace}/${name}`))
    yield onKey(
      one.path,
      `defines the same Secret as ${formatPath(other.path)}. Keep one of them.`,
    );
}

function* checkManifests({ file, spec, failures }: CheckContext): Generator<Problem> {
  for (const [index, written] of (file.addons?.manifests ?? []).entries()) {
    const path = ['addons', 'manifests', index];
    if (typeof written !== 'object' || failures.touch(path)) continue;
    if ([written.path, written.url, written.sops].filter(Boolean).length !== 1)
      yield error(path, `${formatPath(path)} needs exactly one of path, url and sops.`);
    for (const key of ['path', 'sops'] as const) {
      if (written[key]?.includes('://'))
        yield onKey([...path, key], 'must be a path on this computer. For a URL, use the key url.');
    }
    if (written.once && !written.name) {
      const why =
        'requires a name on the same entry, so that Slipway recognizes the manifest if it moves.';
      yield onKey([...path, 'once'], why);
    }
  }
  const manifests = addonEntries(spec).filter(({ path }) => path[1] === 'manifests');
  for (const [one, other] of clashes(manifests, ({ name }) => name))
    yield onKey(
      [...one.path, 'name'],
      `is also the name of ${formatPath(other.path)}. Rename one of them.`,
    );
}

function afterPath({ path, after }: AddonEntry, name: string | undefined): SpecPath {
  return [...path, 'after', after.indexOf(name ?? '')];
}

function* checkNames(context: CheckContext): Generator<Problem> {
  // The name may belong to an entry that could not be read.
  if (context.failures.touch(['addons'], ['network', 'cni'], ['api'])) return;
  const entries = addonEntries(context.spec).filter(
    ({ path }) => path[1] !== 'kubeVip' || hasKubeVip(context),
  );
  const names = new Set(entries.flatMap(({ name }) => name ?? []));
  for (const entry of entries) {
    for (const name of entry.after.filter((one) => !names.has(one))) {
      const others = [...names].filter((other) => other !== entry.name);
      const near = closest(name, others);
      const fix = near
        ? didYouMean(near)
        : 'Use the name of a secret, a chart, or a manifest that has a `name`.';
      const message = `${formatPath([...entry.path, 'after'])} names ${name}, which is not an add-on in this spec. ${fix}`;
      yield error(afterPath(entry, name), message, near);
    }
  }
}

function* checkOrder({ spec }: CheckContext): Generator<Problem> {
  const { entries, cycles } = orderAddons(spec);
  for (const cycle of cycles.slice(0, MAX_CYCLES)) {
    const names = cycle.map(({ name }) => name);
    const chain = [...names, names[0]].join(' after ');
    for (const [index, entry] of cycle.entries()) {
      const message = `${formatPath([...entry.path, 'after'])} is part of a cycle: ${chain}. Remove one of these dependencies.`;
      yield error(afterPath(entry, names[(index + 1) % names.length]), message);
    }
  }
  if (cycles.length > 0) return;
  for (const { name = '', path } of beforeCilium(entries)) {
    const subject = `addons.cilium.after installs ${name} before the pod network`;
    if (path[1] === 'metallb' || path[1] === 'proxmoxCsi') {
      yield error(
        ['addons', 'cilium', 'after'],
        `${subject}, which its pods need. Remove that dependency.`,
      );
    } else if (path[1] === 'charts' && spec.addons.charts[name]?.wait) {
      const message = `${subject}, so the wait for its pods succeeds only if they use the host network.`;
      yield warning([...path, 'wait'], message);
    }
  }
}

export function* checkAddons(context: CheckContext): Generator<Problem> {
  for (const check of [
    checkBuiltIns,
    checkOwnPools,
    checkSecrets,
    checkManifests,
    checkNames,
    checkOrder,
  ])
    yield* check(context);
}
