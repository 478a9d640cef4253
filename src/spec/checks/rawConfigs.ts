import { K3S_AGENT_KEYS, K3S_SERVER_KEYS } from '../k3sFlags';
import type { Problem, RawConfig, SpecPath } from '../model';
import { closest, didYouMean, error, formatPath, warning } from '../problems';
import { hasDefaultUser, isRawMap } from '../settings';
import type { CheckContext } from './context';
import { writtenSettings } from './machines';

/** Keys that Slipway sets or relies on, by dotted path, and what to do instead. */
type Reserved = Record<string, string>;

const use = (key: string): string => `Use ${key}.`;
const REMOVE = 'Remove it.';
const MACHINE_NAME = use("the machine's name");
const TOKEN = 'Remove it. To join a cluster that was made elsewhere, use join.token.';

const K3S: Reserved = {
  token: TOKEN,
  'token-file': TOKEN,
  'agent-token': TOKEN,
  'agent-token-file': TOKEN,
  server: use('api.address, or join.server'),
  'cluster-init': 'Remove it: etcd is used unless there is a datastore.',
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

const CLOUD_INIT: Reserved = {
  ssh_keys: 'Remove it: Slipway makes the host keys, and checks them.',
  ssh_deletekeys: REMOVE,
  ssh_genkeytypes: REMOVE,
  hostname: MACHINE_NAME,
  fqdn: MACHINE_NAME,
  preserve_hostname: MACHINE_NAME,
  prefer_fqdn_over_hostname: MACHINE_NAME,
  manage_etc_hosts: "Remove it: /etc/hosts holds the name of the cluster's API.",
  user: use('ssh.user, or users for more of them'),
  system_info: use('ssh.user'),
  network: use("the spec's own network"),
  power_state: 'Remove it: a restart would interrupt the installation.',
  cloud_init_modules: REMOVE,
  cloud_config_modules: REMOVE,
  cloud_final_modules: REMOVE,
};

/** Settings of one user, which cloud-init ignores at the top level. */
const USER_KEYS: Reserved = {
  passwd: use('ssh.password'),
  hashed_passwd: use('ssh.password'),
  plain_text_passwd: use('ssh.password'),
  lock_passwd: use('ssh.password'),
  'ssh-authorized-keys': use('ssh.authorizedKeys'),
  authorized_keys: use('ssh.authorizedKeys'),
  sudo: use('an entry of cloudInit.users'),
  shell: use('an entry of cloudInit.users'),
};

const CLOUD_INIT_LISTS = ['users', 'runcmd', 'bootcmd', 'write_files', 'packages', 'mounts'];

const KUBEADM: Reserved = {
  'clusterConfiguration.kubernetesVersion': use('version'),
  'clusterConfiguration.controlPlaneEndpoint': use('api.address and api.hostname'),
  'clusterConfiguration.networking.podSubnet': use('network.podCidr'),
  'clusterConfiguration.networking.serviceSubnet': use('network.serviceCidr'),
  'initConfiguration.nodeRegistration.name': MACHINE_NAME,
  'joinConfiguration.nodeRegistration.name': MACHINE_NAME,
  'joinConfiguration.discovery': TOKEN,
};

const OKD: Reserved = {
  baseDomain: use('network.domain'),
  'metadata.name': use('name'),
  pullSecret: use('okd.pullSecret'),
  'networking.clusterNetwork': use('network.podCidr'),
  'networking.serviceNetwork': use('network.serviceCidr'),
};

function* checkReserved(config: unknown, parent: SpecPath, reserved: Reserved): Generator<Problem> {
  for (const [dotted, fix] of Object.entries(reserved)) {
    const keys = dotted.split('.');
    const value = keys.reduce((map, key) => (isRawMap(map) ? map[key] : undefined), config);
    if (value !== undefined) yield reservedKey([...parent, ...keys], fix);
  }
}

function reservedKey(path: SpecPath, fix: string): Problem {
  return { ...error(path, `${formatPath(path)} is managed by Slipway. ${fix}`), onKey: true };
}

export function* checkRawConfigs(context: CheckContext): Generator<Problem> {
  const { spec } = context;
  if (spec.distribution === 'k3s') {
    yield* checkK3s(spec.k3s.config, ['k3s', 'config'], K3S_SERVER_KEYS);
    yield* checkK3s(spec.k3s.agentConfig, ['k3s', 'agentConfig'], K3S_AGENT_KEYS);
  }
  yield* checkReserved(spec.kubeadm, ['kubeadm'], KUBEADM);
  yield* checkReserved(spec.okd.installConfig, ['okd', 'installConfig'], OKD);

  for (const [parent, { cloudInit }] of writtenSettings(context)) {
    if (!cloudInit) continue;
    yield* checkReserved(cloudInit, [...parent, 'cloudInit'], CLOUD_INIT);
    yield* checkUserKeys(cloudInit, [...parent, 'cloudInit'], spec.ssh.password !== undefined);
    for (const key of CLOUD_INIT_LISTS) {
      if (cloudInit[key] === undefined || Array.isArray(cloudInit[key])) continue;
      const path = [...parent, 'cloudInit', key];
      yield error(path, `${formatPath(path)} must be a list, which is added to Slipway's own.`);
    }
  }
}

function* checkUserKeys(
  cloudInit: RawConfig,
  parent: SpecPath,
  hasPassword: boolean,
): Generator<Problem> {
  const refuse = (key: string, why: string): Problem => {
    const path = [...parent, key];
    return { ...error(path, `${formatPath(path)} ${why}`), onKey: true };
  };
  for (const [key, fix] of Object.entries(USER_KEYS)) {
    if (cloudInit[key] !== undefined) yield refuse(key, `reaches no user. ${fix}`);
  }
  const { password } = cloudInit;
  if (password === undefined || password === null || hasDefaultUser(cloudInit)) return;
  const isText = typeof password === 'string' || typeof password === 'number';
  if (hasPassword) {
    yield refuse('password', 'is for the same user as ssh.password. Remove it.');
  } else if (!isText || password === 'R' || password === 'RANDOM') {
    yield refuse('password', `must be the password itself, in quotes. ${use('ssh.password')}`);
  }
}

function* checkK3s(
  config: RawConfig,
  parent: SpecPath,
  known: ReadonlySet<string>,
): Generator<Problem> {
  for (const [written, value] of Object.entries(config)) {
    const path = [...parent, written];
    // With a plus, k3s adds to a list that another file has.
    const key = written.replace(/\+$/, '');
    const fix = Object.hasOwn(K3S, key) ? K3S[key] : undefined;
    if (fix) {
      yield reservedKey(path, fix);
    } else if (key === 'flannel-backend' && value === 'none') {
      yield error(path, `${formatPath(path)} cannot be none here. Set network.cni instead.`);
    } else if (!known.has(key)) {
      yield { ...unknownK3sKey(path, key, known), onKey: true };
    } else if ([value].flat().some((item) => typeof item === 'object')) {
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
  const advice = near ? didYouMean(near) : 'k3s ignores a key that it does not know.';
  return warning(path, `${name} is not a k3s key that Slipway knows. ${advice}`, near);
}
