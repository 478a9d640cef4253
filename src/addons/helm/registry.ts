/** Pulls a chart through `mirrors.registries`: from a mirror, or with credentials. */
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { trustedAuthorities } from '../../net/tlsSocket';
import type { Mirrors, Registry } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { ToolError } from '../../tools/program';
import type { Workspace } from './workspace';

/** A registry whose password has been read. */
export type RegistryAccess = Registry & Pick<Mirrors, 'caCertificates'>;

/** The key under `mirrors.registries` that applies to a chart. */
export function registryKey({ registries }: Mirrors, chartUrl: string): string | undefined {
  const host = new URL(chartUrl).host.replace(/^registry-1\.docker\.io$/, 'docker.io');
  return [host, '*'].find((key) => Object.hasOwn(registries, key));
}

/** A mirror's path is the full path to its API. Helm can use only a path that starts with /v2. */
function atMirror(chart: URL, mirror: URL): URL | undefined {
  const prefix = /^\/(?:v2(\/.*)?)?$/.exec(mirror.pathname);
  return prefix ? new URL(`oci://${mirror.host}${prefix[1] ?? ''}${chart.pathname}`) : undefined;
}

/** `helm registry login` would put the password into the user's keychain, where there is one. */
async function loginArguments(
  { username, password }: RegistryAccess,
  host: string,
  { folder }: Workspace,
  activity: Activity,
): Promise<string[]> {
  if (username === undefined || typeof password !== 'string') return [];
  const auth = Buffer.from(`${username}:${password}`).toString('base64');
  activity.conceal(auth);
  const server = /^(registry-1\.)?docker\.io$/.test(host) ? 'https://index.docker.io/v1/' : host;
  const file = join(folder, 'registry.json');
  await writeFile(file, JSON.stringify({ auths: { [server]: { auth } } }), { mode: 0o600 });
  return [`--registry-config=${file}`];
}

async function trustArguments(
  { url, caCertificates }: RegistryAccess,
  { folder }: Workspace,
): Promise<string[]> {
  if (url?.startsWith('http:')) return ['--plain-http'];
  if (caCertificates.length === 0) return [];
  // The file replaces the roots that helm trusts.
  const file = join(folder, 'ca.pem');
  await writeFile(file, [...caCertificates, ...trustedAuthorities()].join('\n'));
  return [`--ca-file=${file}`];
}

/** Returns the archive, or undefined to fall back from a mirror to the registry, as nodes do. */
export async function pullChart(
  chart: { url: string; version?: string },
  access: RegistryAccess,
  workspace: Workspace,
  activity: Activity,
): Promise<string | undefined> {
  const origin = new URL(chart.url);
  const url = access.url ? atMirror(origin, new URL(access.url)) : origin;
  const fallBack = (reason: string): undefined => {
    activity.warn(
      `Pulling ${chart.url} from its original registry, because the mirror ${access.url} ${reason}`,
    );
    return undefined;
  };
  if (!url) return fallBack('has a path that helm cannot use.');
  const destination = join(workspace.folder, 'pulled');
  await mkdir(destination, { recursive: true });
  try {
    await workspace.helm([
      ...['pull', url.href, `--destination=${destination}`],
      ...(chart.version ? [`--version=${chart.version}`] : []),
      ...(await loginArguments(access, url.host, workspace, activity)),
      ...(await trustArguments(access, workspace)),
    ]);
  } catch (error) {
    if (!access.url || !(error instanceof ToolError)) throw error;
    return fallBack(`did not serve it: ${error.evidence ?? error.message}`);
  }
  const [archive = ''] = await readdir(destination);
  return join(destination, archive);
}
