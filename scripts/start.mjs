// Opens the extension's demo in VS Code, or runs `slipway demo` if that is not possible.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
// Unlike Node's own spawn, it runs the .cmd files that start VS Code on Windows.
import spawn from 'cross-spawn';
import semver from 'semver';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const { engines } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const { env, platform } = process;

const EDITORS = [
  { command: 'code', mac: 'Visual Studio Code', windows: 'Microsoft VS Code' },
  {
    command: 'code-insiders',
    mac: 'Visual Studio Code - Insiders',
    windows: 'Microsoft VS Code Insiders',
  },
  { command: 'codium', mac: 'VSCodium', windows: 'VSCodium' },
];

function usualPaths({ command, mac, windows }) {
  if (platform === 'darwin') {
    const bin = join(`${mac}.app`, 'Contents', 'Resources', 'app', 'bin');
    // The Insiders build calls its program `code` too.
    const program = join(bin, command.replace('-insiders', ''));
    return ['/', homedir()].map((base) => join(base, 'Applications', program));
  }
  if (platform !== 'win32') return [];
  const bases = [env.LOCALAPPDATA && join(env.LOCALAPPDATA, 'Programs'), env.ProgramFiles];
  return bases.filter(Boolean).map((base) => join(base, windows, 'bin', `${command}.cmd`));
}

function isRecentEditor(program) {
  const { stdout } = spawn.sync(program, ['--version'], { encoding: 'utf8', timeout: 60_000 });
  const version = /^\d+\.\d+\.\d+/m.exec(stdout ?? '')?.[0];
  return version !== undefined && semver.satisfies(version, engines.vscode);
}

function hasDisplay() {
  if (platform === 'darwin' || platform === 'win32') return !env.SSH_CONNECTION;
  return Boolean(env.DISPLAY || env.WAYLAND_DISPLAY || env.WSL_DISTRO_NAME);
}

/** Returns the reason if the editor could not be opened. */
function openEditor() {
  if (!hasDisplay()) return 'There is no display to open VS Code on';
  const candidates = EDITORS.flatMap((editor) => [editor.command, ...usualPaths(editor)]);
  const editor = candidates.find(isRecentEditor);
  if (!editor) return `No VS Code ${semver.minVersion(engines.vscode)} or later was found`;

  const extensions = [root, join(root, 'scripts', 'demoLauncher')];
  const flags = extensions.map((folder) => `--extensionDevelopmentPath=${folder}`);
  const { status } = spawn.sync(editor, ['--new-window', ...flags], { stdio: 'inherit' });
  return status === 0 ? undefined : `${editor} did not start`;
}

const obstacle = openEditor();
if (obstacle) {
  console.error(`${obstacle}, so the demo runs in this terminal instead, as \`slipway demo\`.`);
  const demo = [join(root, 'dist', 'cli.js'), 'demo', ...process.argv.slice(2)];
  process.exitCode = spawn.sync(process.execPath, demo, { stdio: 'inherit' }).status ?? 1;
} else {
  console.error('The demo is opening in a new VS Code window.');
}
