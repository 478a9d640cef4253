import { listInWords } from '../../support/format';
import type { Problem } from '../model';
import { sizeOf } from '../pools';
import { error, warning } from '../problems';
import { sectionOf } from '../rules';
import { minorOf } from '../versions';
import { entriesOf, type CheckContext } from './context';
import { sizePath } from './pools';

const LONGEST_NAME_WITH_CSI = 48;

export function* checkVersions({ file, spec, rules }: CheckContext): Generator<Problem> {
  const { distribution, version } = spec;
  if (!file.distribution || !file.version) return;
  const { default: example, oldest } = rules.versions;
  if (!version) {
    const message = `version is not a valid ${distribution} version. Write a release such as ${example}, or a minor version such as ${minorOf(example)}.`;
    yield error(['version'], message);
  } else if (oldest && Number(minorOf(version).split('.')[1]) < oldest.minor) {
    yield error(['version'], `version ${version} is too old: ${oldest.reason}.`);
  }
}

export function* checkDistribution({
  file,
  failures,
  rules,
  all,
}: CheckContext): Generator<Problem> {
  const { distribution, network } = file;
  if (!distribution) return;
  for (const { name: other } of all.filter((one) => one !== rules && sectionOf(file, one))) {
    const message = `The ${other} block only applies to ${other}, but the distribution is ${distribution}. Remove the block, or change distribution.`;
    yield error([other], message);
  }
  const installed = all.filter(({ nodes }) => !nodes.ownSystem).map(({ name }) => name);
  for (const key of ['join', 'datastore'] as const) {
    if (!file[key] || !rules.nodes.ownSystem) continue;
    yield error(
      [key],
      `${key} works with ${listInWords(installed)}, not with ${distribution}. Remove it.`,
    );
  }

  if (rules.podNetwork.isBuiltIn) {
    for (const key of ['cni', 'kubeProxy'] as const) {
      if (network?.[key] === undefined) continue;
      const message = `network.${key} cannot be set for ${distribution}, which includes its own pod network. Remove it.`;
      yield error(['network', key], message);
    }
  } else if (network?.kubeProxy === false && !failures.touch(['network', 'cni'])) {
    const message =
      'network.kubeProxy cannot be false with Flannel, which does not replace kube-proxy. Set "cni: cilium", or remove network.kubeProxy.';
    if ((network.cni ?? 'flannel') === 'flannel') yield error(['network', 'kubeProxy'], message);
  }
}

export function* checkApi({ file, spec, failures }: CheckContext): Generator<Problem> {
  const { address, haproxy, external, routerId } = file.api ?? {};
  const controlPlanes = file.join ? 0 : entriesOf(spec, 'control-plane').length;
  if (haproxy && external) {
    const message = 'api has both haproxy and "external: true". Keep only one of them.';
    yield error(['api', 'haproxy'], message);
    yield error(['api', 'external'], message);
  }
  if (!address && !failures.touch(['api', 'address'], ['join'])) {
    const required = 'api.address is required with';
    if (haproxy || external) {
      const message = `${required} a load balancer. Set it to the address that the load balancer listens on.`;
      yield error(['api', haproxy ? 'haproxy' : 'external'], message);
    } else if (controlPlanes > 1) {
      const message = `${required} ${controlPlanes} control planes. Set it to a free address in the machines' subnet, which becomes their virtual IP.`;
      yield error(file.api ? ['api'] : ['controlPlane'], message);
    }
  }

  if (haproxy || failures.touch(['api', 'haproxy'], ['api', 'external'])) return;
  if (routerId) {
    yield warning(['api', 'routerId'], 'api.routerId has no effect without api.haproxy.');
  }
}

export function* checkDatastore({ file, pools, failures }: CheckContext): Generator<Problem> {
  const { postgres, url } = file.datastore ?? {};
  if (postgres && url) {
    const message = 'datastore has both postgres and url. Keep only one of them.';
    yield error(['datastore', 'postgres'], message);
    yield error(['datastore', 'url'], message);
  }
  if (postgres || url || file.join || failures.touch(['datastore'], ['join'])) return;

  const pool = pools.find(({ role }) => role === 'control-plane');
  const members = pool ? sizeOf(pool) : 0;
  if (pool && members > 0 && members % 2 === 0) {
    const message = `controlPlane has an even number of etcd members: ${members} members tolerate no more failures than ${members - 1}. Use an odd number, such as ${members + 1}.`;
    yield warning(sizePath(pool), message);
  }
}

export function* checkReferences({ file, spec, failures }: CheckContext): Generator<Problem> {
  if (file.ssh?.user === 'root') {
    const message =
      'ssh.user cannot be root, because cloud images disable logging in as root. Choose another name: the user gets sudo.';
    yield error(['ssh', 'user'], message);
  }
  if (file.volumes?.size && !spec.addons.proxmoxCsi && !failures.touch(['addons', 'proxmoxCsi'])) {
    yield error(['volumes'], 'volumes need the CSI plugin. Add "proxmoxCsi: {}" under addons.');
  }
  const nodes = entriesOf(spec, 'control-plane', 'worker');
  const onlyContainers = nodes.length > 0 && nodes.every(({ settings }) => settings.type === 'lxc');
  if (spec.addons.proxmoxCsi && onlyContainers) {
    const message = 'addons.proxmoxCsi attaches disks to VMs, but every node here is a container.';
    yield error(['addons', 'proxmoxCsi'], `${message} Remove it, or add a pool of VMs.`);
  }
  if (spec.addons.proxmoxCsi && spec.name.length > LONGEST_NAME_WITH_CSI) {
    const message = `With addons.proxmoxCsi, name can have at most ${LONGEST_NAME_WITH_CSI} characters, because it becomes part of a Proxmox user name.`;
    yield error(['name'], `${message} Shorten it.`);
  }
  if (spec.addons.proxmoxCsi && spec.proxmox.volumeVmid === 100)
    yield error(
      ['proxmox', 'volumeVmid'],
      'The CSI plugin needs a volumeVmid above 100. Raise it.',
    );
}

export function* checkOwnRules(context: CheckContext): Generator<Problem> {
  const { file, rules, all } = context;
  for (const one of all) {
    const written = sectionOf(file, one);
    if (written) yield* one.checkSection?.(context, written) ?? [];
  }
  yield* rules.checkFile?.(context, sectionOf(file, rules) ?? {}) ?? [];
}
