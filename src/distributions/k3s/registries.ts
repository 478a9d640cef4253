import { parseDocument } from 'yaml';
import { z } from 'zod';
import { updateProxy } from '../../machines/proxy';
import { readOptional, updateFiles } from '../../machines/settings/managedFiles';
import type { GuestFile, Shell } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import { registryMirrors } from '../../spec/mirrors';
import type { Mirrors } from '../../spec/model';
import { toYaml } from '../../support/config';
import { revealedLogins, type ContainerRuntime, type RevealedLogin } from '../containerRuntime';
import { serviceName } from './descriptor';

const REGISTRIES = '/etc/rancher/k3s/registries.yaml';
// Marks Slipway's credentials, since those that the user added by hand have the same form.
const LOGINS_MARK = '# Slipway keeps the logins in this file up to date.\n';

export function registriesFile(urls: Record<string, string>, logins: RevealedLogin[]): GuestFile[] {
  const mirrors = Object.entries(urls).map(([name, url]) => [name, { endpoint: [url] }] as const);
  if (mirrors.length === 0 && logins.length === 0) return [];
  const configs = logins.map(({ host, ...auth }) => [host, { auth }] as const);
  const withLogins = LOGINS_MARK + toYaml({ configs: Object.fromEntries(configs) });
  const content =
    toYaml({ mirrors: Object.fromEntries(mirrors) }) + (logins.length > 0 ? withLogins : '');
  return [{ path: REGISTRIES, content, mode: '0600' }];
}

const authSchema = z.strictObject({ username: z.string(), password: z.string() });
const ownRegistriesSchema = z.strictObject({
  mirrors: z.record(z.string(), z.strictObject({ endpoint: z.tuple([z.string()]) })),
  configs: z.record(z.string(), z.strictObject({ auth: authSchema })).optional(),
});

/** Undefined if the file contains anything that Slipway does not write. */
function ownRegistries(content: string): Record<string, string> | undefined {
  const document = parseDocument(content);
  if (document.errors.length > 0) return undefined;
  const own = ownRegistriesSchema.safeParse(document.toJS()).data;
  if (!own || (own.configs && !content.includes(LOGINS_MARK))) return undefined;
  return Object.fromEntries(
    Object.entries(own.mirrors).map(([name, { endpoint }]) => [name, endpoint[0]]),
  );
}

async function readRegistries(shell: Shell): Promise<Record<string, string>> {
  return ownRegistries(await readOptional(shell, REGISTRIES)) ?? {};
}

function write(shell: Shell, mirrors: Mirrors, kept: Record<string, string> = {}): Promise<void> {
  return updateFiles(shell, {
    wanted: registriesFile({ ...kept, ...registryMirrors(mirrors) }, revealedLogins(mirrors)),
    earlierPaths: [REGISTRIES],
    isOurs: (content) => ownRegistries(content) !== undefined,
  });
}

/** containerd is part of k3s, which writes its config at each start. */
export const k3sRuntime: ContainerRuntime = {
  rereadsRegistries: false,
  runsBeforeJoin: false,
  readRegistries,
  writeRegistries: ({ mirrors }, { shell }) => write(shell, mirrors),
  // The mirrors in the file may be the user's own, which look like Slipway's.
  writeLogins: async ({ mirrors }, { shell }) => write(shell, mirrors, await readRegistries(shell)),

  async restart(spec, { shell, machine }, activity) {
    await updateProxy(shell, serviceName(machine.role), spec, machine);
    await startUnit(shell, serviceName(machine.role), activity);
  },
};
