import {
  MACHINE_NAME,
  REMOVE,
  reservedKey,
  TOKEN,
  use,
  type Reserved,
} from '../../spec/checks/rawConfigs';
import type { Problem, RawConfig, SpecPath } from '../../spec/model';
import { closest, didYouMean, error, formatPath, warning } from '../../spec/problems';
import { isEmbeddedSecret } from '../../spec/secrets';
import { K3S_AGENT_KEYS, K3S_SERVER_KEYS } from './flags';

const RESERVED: Reserved = {
  token: TOKEN,
  'token-file': TOKEN,
  'agent-token': TOKEN,
  'agent-token-file': TOKEN,
  server: use('api.address, or join.server'),
  'cluster-init': 'Remove it. The cluster uses etcd unless the spec has a datastore.',
  'cluster-reset': REMOVE,
  'cluster-reset-restore-path': REMOVE,
  'node-name': MACHINE_NAME,
  'with-node-id': MACHINE_NAME,
  'node-ip': use("network.addresses, or the machine's address"),
  'cluster-cidr': use('network.podCidr'),
  'service-cidr': use('network.serviceCidr'),
  'datastore-endpoint': use('datastore.url'),
  'disable-kube-proxy': use('network.kubeProxy'),
  'data-dir': 'Use extraDisks to mount a disk at /var/lib/rancher.',
  'https-listen-port': REMOVE,
  'write-kubeconfig': REMOVE,
  config: REMOVE,
};

export function* checkConfig(
  config: RawConfig,
  parent: SpecPath,
  known: ReadonlySet<string>,
): Generator<Problem> {
  for (const [written, value] of Object.entries(config)) {
    const path = [...parent, written];
    // A trailing plus sign makes k3s append to a list from another file.
    const key = written.replace(/\+$/, '');
    const fix = Object.hasOwn(RESERVED, key) ? RESERVED[key] : undefined;
    if (fix) {
      yield reservedKey(path, fix);
    } else if (key === 'flannel-backend' && value === 'none') {
      yield error(path, `${formatPath(path)} cannot be none here. Set network.cni instead.`);
    } else if (!known.has(key)) {
      yield { ...unknownK3sKey(path, key, known), onKey: true };
    } else if ([value].flat().some((item) => typeof item === 'object' && !isEmbeddedSecret(item))) {
      yield error(path, `${formatPath(path)} must be a value or a list of values, such as [a=b].`);
    }
  }
}

function unknownK3sKey(path: SpecPath, key: string, known: ReadonlySet<string>): Problem {
  const name = formatPath(path);
  if (K3S_SERVER_KEYS.has(key)) {
    return warning(path, `${name} is for servers, and agents ignore it. Move it to k3s.config.`);
  }
  if (K3S_AGENT_KEYS.has(key)) {
    return warning(path, `${name} is for agents only. Move it to k3s.agentConfig.`);
  }
  const near = closest(key, known);
  const advice = near
    ? didYouMean(near)
    : 'Slipway passes it on, and k3s ignores keys it does not know.';
  return warning(path, `Slipway does not know the k3s key ${name}. ${advice}`, near);
}
