/** Installs stand-ins for the upstream tools in the folders that `SLIPWAY_TOOLS` names. */
import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import { delimiter, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { listen } from '../http/listen';
import { okdReleases } from '../okdReleases';
import { helm } from './helm/helm';
import { writeLaunchers } from './launchers';
import { openshiftInstall } from './openshiftInstall';
import type { Invocation, StandIn } from './standIn';
import { talosctl, talosctlFolders } from './talosctl/talosctl';

const standIns: Record<string, StandIn> = { helm, talosctl, 'openshift-install': openshiftInstall };

/** One listener serves every simulator of this process, and does not keep the process alive. */
let listening: Promise<string> | undefined;

async function run(request: IncomingMessage): Promise<{ stdout?: string; stderr?: string }> {
  try {
    const { tool, invocation } = (await json(request)) as { tool: string; invocation: Invocation };
    const standIn = standIns[tool];
    if (!standIn) throw new Error(`${tool} is not simulated`);
    return { stdout: await standIn(invocation) };
  } catch (error) {
    return { stderr: `Error: ${error instanceof Error ? error.message : String(error)}\n` };
  }
}

async function startListening(): Promise<string> {
  // Stand-ins read and write the user's files, so callers need a secret from a launcher.
  const secretPath = `/${randomUUID()}`;
  const server = createServer((request, response) => {
    if (request.url !== secretPath) response.writeHead(404).end();
    else void run(request).then((result) => response.end(JSON.stringify(result)));
  });
  const { url } = await listen(server, 'http', '127.0.0.1');
  server.unref();
  return url + secretPath;
}

/** Returns the value for `SLIPWAY_TOOLS`. The stand-ins work only while this process runs. */
export async function writeStandIns(folder: string): Promise<string> {
  listening ??= startListening();
  await writeLaunchers(resolve(folder), ['helm'], await listening);
  const byMinor = talosctlFolders.map((minor) => resolve(folder, minor));
  for (const inner of byMinor) await writeLaunchers(inner, ['talosctl'], await listening);
  const byRelease = okdReleases.map((release) => resolve(folder, release));
  for (const inner of byRelease)
    await writeLaunchers(inner, ['openshift-install'], await listening);
  return [resolve(folder), ...byMinor, ...byRelease].join(delimiter);
}
