import { updateProxy } from '../../machines/proxy';
import { listFolder, readOptional, updateFiles } from '../../machines/settings/managedFiles';
import type { GuestFile, Shell } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import { registryMirrors } from '../../spec/mirrors';
import type { ClusterSpec, Mirrors } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { revealedLogins, type ContainerRuntime, type RevealedLogin } from '../containerRuntime';
import type { ClusterNode } from '../distribution';

export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';
export const REGISTRIES = '/etc/containerd/certs.d';

export function registryFiles(mirrors: Mirrors): GuestFile[] {
  return Object.entries(registryMirrors(mirrors)).map(([name, url]) => {
    const lines = [`[host.${JSON.stringify(url)}]`, 'capabilities = ["pull", "resolve"]'];
    // As in k3s, a URL that has a path is the whole path to the registry's API.
    if (new URL(url).pathname !== '/') lines.push('override_path = true');
    const folder = name === '*' ? '_default' : name;
    return {
      path: `${REGISTRIES}/${folder}/hosts.toml`,
      content: `${lines.join('\n')}\n`,
      mode: '0644',
    };
  });
}

const OWN_HOSTS_FILE =
  /^\[host\."(.*)"\]\ncapabilities = \["pull", "resolve"\]\n(override_path = true\n)?$/;

const LOGINS_START = '# Slipway keeps the logins from here on up to date.\n';
const LOGINS_END = "# End of Slipway's logins.\n";

/** JSON's escapes are TOML's too, but TOML also refuses a bare DEL. */
function tomlString(text: string): string {
  return JSON.stringify(text).replaceAll('\x7f', '\\u007f');
}

/**
 * A header in hosts.toml does not work: containerd 1.7 does not send it to the token server of a
 * registry such as Docker Hub. In 1.7, an imported file would replace the plugin's whole section.
 */
export function withLogins(config: string, logins: RevealedLogin[]): string {
  const start = config.indexOf(LOGINS_START);
  const end = config.indexOf(LOGINS_END, start);
  const isThere = start >= 0 && end >= 0;
  const rest = isThere ? config.slice(0, start) + config.slice(end + LOGINS_END.length) : config;
  if (logins.length === 0) return rest;
  const lines = logins.flatMap(({ host, username, password }) => [
    `[plugins."io.containerd.grpc.v1.cri".registry.configs.${tomlString(host)}.auth]\n`,
    `username = ${tomlString(username)}\n`,
    `password = ${tomlString(password)}\n`,
  ]);
  return [rest, rest.endsWith('\n') ? '' : '\n', LOGINS_START, ...lines, LOGINS_END].join('');
}

/** Checks the config, since containerd ignores unknown keys. The output contains the passwords. */
async function readsLogins(shell: Shell, path: string, logins: RevealedLogin[]): Promise<boolean> {
  // containerd 2.0's `dump` omits what it migrates from format 2, and 1.7 has no `migrate`.
  for (const action of ['dump', 'migrate']) {
    const { exitCode, stdout } = await shell.attempt([
      'containerd',
      '--config',
      path,
      'config',
      action,
    ]);
    if (exitCode !== 0) return false;
    if (logins.every(({ host }) => stdout.includes(host))) return true;
  }
  return false;
}

async function writeLogins({ mirrors }: ClusterSpec, { shell }: ClusterNode): Promise<void> {
  const logins = revealedLogins(mirrors);
  const present = await shell.readFile(CONTAINERD_CONFIG);
  const content = withLogins(present, logins);
  if (content === present) return;
  const draft = `${CONTAINERD_CONFIG}.slipway`;
  await shell.writeFile({ path: draft, content, mode: '0600' });
  if (await readsLogins(shell, draft, logins)) {
    await shell.run(['mv', draft, CONTAINERD_CONFIG]);
    return;
  }
  await shell.run(['rm', '-f', draft]);
  throw new SlipwayError(
    `containerd on ${shell.machine} did not accept the credentials in \`mirrors.registries\`, so Slipway did not change ${CONTAINERD_CONFIG}.`,
    {
      hint: 'That file must have `version = 2` and no credentials of your own for the same host. containerd must also still support `registry.configs`. Correct the problem and apply again, or use image pull secrets.',
    },
  );
}

export const containerdRuntime: ContainerRuntime = {
  rereadsRegistries: true,
  runsBeforeJoin: true,
  writeLogins,

  async readRegistries(shell) {
    const registries: Record<string, string> = {};
    for (const folder of await listFolder(shell, REGISTRIES)) {
      const content = await readOptional(shell, `${REGISTRIES}/${folder}/hosts.toml`);
      const url = OWN_HOSTS_FILE.exec(content)?.[1];
      if (url) registries[folder === '_default' ? '*' : folder] = url;
    }
    return registries;
  },

  async writeRegistries({ mirrors }, { shell }) {
    const folders = await listFolder(shell, REGISTRIES);
    await updateFiles(shell, {
      wanted: registryFiles(mirrors),
      earlierPaths: folders.map((folder) => `${REGISTRIES}/${folder}/hosts.toml`),
      isOurs: (content) => OWN_HOSTS_FILE.test(content),
    });
  },

  async restart(spec, { shell, machine }, activity) {
    await updateProxy(shell, 'containerd', spec, machine);
    await startUnit(shell, 'containerd', activity);
  },
};
