import { spawn } from 'node:child_process';
import { mkdir, mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { networkInterfaces, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { run } from '../../real/lab/programs';
import { CODE_SERVER, KUBECTL } from './tools';

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.tips.enabled': false,
  'workbench.reduceMotion': 'on',
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'chat.disableAIFeatures': true,
  'editor.minimap.enabled': false,
  'breadcrumbs.enabled': false,
  'remote.autoForwardPorts': false,
  'files.autoSave': 'off',
  'security.workspace.trust.startupPrompt': 'never',
  // Without canvas rendering, the terminal's text is in the DOM, where tests can read it.
  'terminal.integrated.gpuAcceleration': 'off',
  'terminal.integrated.defaultProfile.linux': 'plain',
  'terminal.integrated.profiles.linux': { plain: { path: 'sh' } },
};

export interface CodeServer {
  url: string;
  /** The home folder of the editor's user. It holds everything that the editor writes. */
  home: string;
  extensionsFolder: string;
  stop(): void;
}

export interface CodeServerOptions {
  /** Environment variables for the extension and its terminals. */
  env?: Record<string, string>;
  settings?: object;
  /** Turns Workspace Trust on, so that a folder opens in Restricted Mode. */
  restricted?: boolean;
}

function requireIsolation(): void {
  if (Object.keys(networkInterfaces()).join() === 'lo') return;
  throw new Error('Start these tests with `npm run test:editor`, which cuts off the network.');
}

let extensions: Promise<string> | undefined;

/** Resolves to the extensions folder, which all windows share. */
async function installExtension(): Promise<string> {
  const home = await mkdtemp(join(tmpdir(), 'installer-'));
  const folder = join(home, 'extensions');
  await run([
    ...['env', '-i', `HOME=${home}`, 'PATH=/usr/bin:/bin', 'EXTENSIONS_GALLERY={}'],
    ...[...CODE_SERVER, '--extensions-dir', folder, '--install-extension', resolve('slipway.vsix')],
  ]);
  return folder;
}

/** Starts real VS Code for a new user, with the packaged extension and kubectl installed. */
export async function startCodeServer(options: CodeServerOptions = {}): Promise<CodeServer> {
  requireIsolation();
  const home = await mkdtemp(join(tmpdir(), 'home-'));
  const settingsFile = join(home, 'data', 'User', 'settings.json');
  await mkdir(join(home, 'data', 'User'), { recursive: true });
  await writeFile(settingsFile, JSON.stringify({ ...SETTINGS, ...options.settings }));
  await mkdir(join(home, 'bin'));
  await symlink(KUBECTL, join(home, 'bin', 'kubectl'));

  const env = {
    HOME: home,
    TMPDIR: tmpdir(),
    PATH: `${join(home, 'bin')}:/usr/bin:/bin`,
    EXTENSIONS_GALLERY: '{}',
    ...options.env,
  };
  extensions ??= installExtension();
  const flags = [
    ...['--user-data-dir', join(home, 'data'), '--extensions-dir', await extensions],
    ...['--auth', 'none', '--bind-addr', '127.0.0.1:0'],
    ...['--disable-telemetry', '--disable-update-check', '--disable-proxy'],
    ...(options.restricted ? [] : ['--disable-workspace-trust']),
  ];
  const [program, ...args] = [...CODE_SERVER, ...flags];
  const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  const url = await new Promise<string>((found, fail) => {
    child.once('exit', (code) => fail(new Error(`code-server ended with ${code}.`)));
    createInterface({ input: child.stdout }).on('line', (line) => {
      const address = /listening on (http:\S+)/.exec(line)?.[1];
      if (address) found(address);
    });
  });

  return {
    url,
    home,
    extensionsFolder: await extensions,
    stop: () => process.kill(-child.pid, 'SIGKILL'),
  };
}
