// Captures the state that a release stores, for test/fast/release. Usage: CHECKOUT OUTPUT_FOLDER.
// CHECKOUT is a built checkout of that release. Its own command line and simulator do the work.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import type * as Store from '../src/extension/connections/store';
import type * as Simulator from '../src/simulator/simulator';

const SPECS = 'test/fixtures/release/specs';
const SUFFIX = '.slipway.yaml';
const [checkout = '', output = ''] = process.argv.slice(2).map((path) => resolve(path));

/** Bundled, since tsx cannot load the dependencies that are ES modules only. */
function load<Module>(path: string): Module {
  const outfile = join(checkout, 'dist', `${basename(path, '.ts')}.capture.cjs`);
  const entryPoints = [join(checkout, 'src', path)];
  const external = ['cpu-features', '*.node'];
  buildSync({ entryPoints, outfile, external, bundle: true, platform: 'node' });
  return createRequire(outfile)(outfile);
}

function save(name: string, content: object): void {
  writeFileSync(join(output, `${name}.json`), `${JSON.stringify(content, null, 2)}\n`);
}

function filesIn(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(
    files.map((file) => [relative(folder, file), readFileSync(file, 'utf8')]),
  );
}

async function captureCluster(file: string): Promise<void> {
  const { startSimulator } = load<typeof Simulator>('simulator/simulator.ts');
  const proxmox = await startSimulator({ timeScale: 0 });
  const folder = mkdtempSync(join(tmpdir(), 'slipway-capture-'));
  const env = {
    ...proxmox.env,
    PATH: process.env.PATH,
    SLIPWAY_HOME: join(folder, 'home'),
    KUBECONFIG: join(folder, 'kubeconfig'),
    TALOSCONFIG: join(folder, 'talosconfig'),
    CONSOLE_PASSWORD: 'a long password',
    CSI_TOKEN: proxmox.tokenWith({ role: 'Provisioner' }),
  };
  const slipway = (...args: string[]): Promise<unknown> =>
    promisify(execFile)(process.execPath, [join(checkout, 'dist/cli.js'), ...args], { env });
  try {
    const name = basename(file, SUFFIX);
    const earlier = new Set([...proxmox.state.guests.values(), ...proxmox.state.volumes]);
    await slipway('apply', file, '--yes');
    if (!name.startsWith('okd') && !name.endsWith('settings'))
      await slipway('backup', file, '--output', join(output, `${name}.tar.gz`));
    save(name, {
      spec: readFileSync(file, 'utf8'),
      endpoint: env.PROXMOX_VE_ENDPOINT,
      guests: [...proxmox.state.guests.values()].filter((guest) => !earlier.has(guest)),
      disks: proxmox.state.volumes.filter((volume) => volume.vmid && !earlier.has(volume)),
      files: filesIn(folder),
    });
  } finally {
    await proxmox.close();
    rmSync(folder, { recursive: true });
  }
}

async function captureConnections(): Promise<void> {
  const { ConnectionStore } = load<typeof Store>('extension/connections/store.ts');
  const state: Record<string, unknown> = {};
  const secrets: Record<string, string> = {};
  const store = new ConnectionStore(
    { get: <T>(key: string) => state[key] as T, update: async (key, it) => void (state[key] = it) },
    {
      get: async (key) => secrets[key],
      store: async (key, secret) => void (secrets[key] = secret),
      delete: async (key) => void delete secrets[key],
    },
  );
  const fingerprint = Array(32).fill('AB').join(':');
  const rack: Store.StoredConnection = {
    id: 'a',
    name: 'rack',
    endpoint: 'https://192.0.2.221:8006',
    fingerprint,
    login: { kind: 'token', user: 'me@pve!editor' },
    peers: [{ name: 'pve2', endpoint: 'https://192.0.2.222:8006', fingerprint }],
  };
  await store.add(rack, 'me@pve!editor=0b1c2d');
  await store.setAccess(rack, { jumpHost: 'gate', guestProxy: 'http://me:pw@192.0.2.1:3128' });
  const login = { kind: 'password', user: 'me@pam' } as const;
  await store.add({ id: 'b', name: 'attic', endpoint: 'https://pve.example.com', login }, 'pw');
  save('connections', { state, secrets });
}

async function main(): Promise<void> {
  mkdirSync(output, { recursive: true });
  for (const folder of [join(checkout, 'examples'), SPECS]) {
    const specs = readdirSync(folder).filter((name) => name.endsWith(SUFFIX));
    for (const spec of specs) await captureCluster(join(folder, spec));
  }
  await captureConnections();
}

void main();
