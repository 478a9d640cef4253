import { listInWords } from '../../support/format';
import { hasSecret, LATE_MODULES } from '../cloudInitSecrets';
import type { Problem, RawConfig, SpecPath } from '../model';
import { error, formatPath } from '../problems';
import { hasDefaultUser, isRawMap } from '../settings';
import type { CheckContext } from './context';
import { writtenSettings } from './machines';

/** Keys that Slipway sets or relies on, by dotted path, and what to do instead. */
export type Reserved = Record<string, string>;

export const use = (key: string): string => `Use ${key}.`;
export const REMOVE = 'Remove it.';
export const MACHINE_NAME = use("the machine's name");
export const TOKEN = 'Remove it. To join a cluster that was created elsewhere, use join.token.';

const CLOUD_INIT: Reserved = {
  ssh_keys: 'Remove it: Slipway generates the SSH host keys, and verifies them.',
  ssh_deletekeys: REMOVE,
  ssh_genkeytypes: REMOVE,
  hostname: MACHINE_NAME,
  fqdn: MACHINE_NAME,
  preserve_hostname: MACHINE_NAME,
  prefer_fqdn_over_hostname: MACHINE_NAME,
  manage_etc_hosts: "Remove it: /etc/hosts contains the name of the cluster's API.",
  user: use('ssh.user, or cloudInit.users for additional users'),
  system_info: use('ssh.user'),
  network: use("the spec's top-level network"),
  power_state: 'Remove it: a restart would interrupt the installation.',
  cloud_init_modules: REMOVE,
  cloud_config_modules: REMOVE,
  cloud_final_modules: REMOVE,
};

/** Per-user settings, which cloud-init ignores at the top level. */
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

export function* checkReserved(
  config: unknown,
  parent: SpecPath,
  reserved: Reserved,
): Generator<Problem> {
  for (const [dotted, fix] of Object.entries(reserved)) {
    const keys = dotted.split('.');
    const value = keys.reduce((map, key) => (isRawMap(map) ? map[key] : undefined), config);
    if (value !== undefined) yield reservedKey([...parent, ...keys], fix);
  }
}

export function reservedKey(path: SpecPath, fix: string): Problem {
  return { ...error(path, `${formatPath(path)} is managed by Slipway. ${fix}`), onKey: true };
}

export function* checkRawConfigs(context: CheckContext): Generator<Problem> {
  const { spec } = context;
  for (const [parent, { cloudInit }] of writtenSettings(context)) {
    if (!cloudInit) continue;
    yield* checkReserved(cloudInit, [...parent, 'cloudInit'], CLOUD_INIT);
    yield* checkUserKeys(cloudInit, [...parent, 'cloudInit'], spec.ssh.password !== undefined);
    yield* checkSecretKeys(cloudInit, [...parent, 'cloudInit']);
    for (const key of CLOUD_INIT_LISTS) {
      if (cloudInit[key] === undefined || Array.isArray(cloudInit[key])) continue;
      const path = [...parent, 'cloudInit', key];
      yield error(
        path,
        `${formatPath(path)} must be a list. Slipway adds its entries to its own list.`,
      );
    }
  }
}

function* checkSecretKeys(cloudInit: RawConfig, parent: SpecPath): Generator<Problem> {
  for (const [key, value] of Object.entries(cloudInit)) {
    if (Object.hasOwn(LATE_MODULES, key) || !hasSecret(value)) continue;
    const path = [...parent, key];
    const keys = listInWords(Object.keys(LATE_MODULES), 'or');
    const fix = key === 'password' ? use('ssh.password') : `You can use a secret in ${keys}.`;
    const message = `${formatPath(path)} cannot contain a secret, because it is written to the boot ISO. ${fix}`;
    yield { ...error(path, message), onKey: true };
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
    if (cloudInit[key] !== undefined)
      yield refuse(key, `has no effect at the top level of cloudInit. ${fix}`);
  }
  const { password } = cloudInit;
  if (password === undefined || password === null || hasDefaultUser(cloudInit)) return;
  if (hasSecret(password)) return;
  const isText = typeof password === 'string' || typeof password === 'number';
  if (hasPassword) {
    yield refuse('password', 'sets the password of the same user as ssh.password. Remove it.');
  } else if (!isText || password === 'R' || password === 'RANDOM') {
    yield refuse('password', `must be the password itself, in quotes. ${use('ssh.password')}`);
  }
}
