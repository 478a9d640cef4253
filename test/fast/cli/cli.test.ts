import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { runCli, serveDemo } from '../../support/cli';
import { examplePath, exampleText, scratchFolder, startWorld } from '../../support/world';

const K3S = examplePath('k3s-minimal');
const KUBEADM = examplePath('kubeadm-minimal');

function specFile(text) {
  const path = join(scratchFolder(), 'test.slipway.yaml');
  writeFileSync(path, text);
  return path;
}

it('validates offline, and lists the machines', async () => {
  const result = await runCli(['validate', KUBEADM, '--json']);
  const size = { type: 'vm', cpu: 2, memoryMiB: 4096, diskGiB: 32 };
  expect(result.status).toBe(0);
  expect(result.json()).toEqual({
    problems: [],
    machines: [
      { name: 'plain-cp-1', pool: 'cp', role: 'control-plane', address: '192.0.2.70', ...size },
      { name: 'plain-general-1', pool: 'general', role: 'worker', address: '192.0.2.71', ...size },
    ],
  });
});

it('reports a problem with its file and line, and exits with 1', async () => {
  const path = specFile(readFileSync(K3S, 'utf8').replace('gateway', 'gatway'));
  const result = await runCli(['validate', path]);
  expect(result.status).toBe(1);
  expect(result.stderr).toContain(`${path}:6:3: error:`);
});

it.each([
  [['nonsense']],
  [['plan']],
  [['plan', K3S, '--nope']],
  [['demo', 'serve', '--hosts', 'x']],
  [['demo', 'srve']],
  [[]],
])('exits with 2 for %j', async (args) => {
  expect((await runCli(args)).status).toBe(2);
});

it.each([
  [['validate', 'missing.yaml'], 'there is no such file'],
  [['plan', K3S], 'Set PROXMOX_VE_ENDPOINT'],
])('explains why %j cannot work, in words and as JSON', async (args, words) => {
  const result = await runCli([...args, '--json']);
  expect(result.status).toBe(1);
  expect(result.stderr).toContain(words);
  expect(Object.values(result.json().error).join()).toContain(words);
});

it('sends nothing to a Proxmox whose certificate is not trusted, and shows its fingerprint', async () => {
  const { env, proxmox } = await startWorld();
  const result = await runCli(['inventory'], { ...env, PROXMOX_VE_FINGERPRINT: undefined });
  expect(result.status).toBe(1);
  expect(result.stderr).toContain(env.PROXMOX_VE_FINGERPRINT);
  expect(proxmox.requests).toEqual([]);
});

it('lists the inventory with a password login and a pasted endpoint', async () => {
  const { env, proxmox } = await startWorld();
  const result = await runCli(['inventory', '--json'], {
    PROXMOX_VE_ENDPOINT: `${env.PROXMOX_VE_ENDPOINT}/api2/json/`,
    PROXMOX_VE_FINGERPRINT: env.PROXMOX_VE_FINGERPRINT,
    PROXMOX_VE_USERNAME: proxmox.login.username,
    PROXMOX_VE_PASSWORD: proxmox.login.password,
  });
  const { hosts, guests } = result.json();
  expect(hosts.map((host) => host.name)).toEqual(['pve1', 'pve2', 'pve3']);
  expect(guests).toHaveLength(proxmox.state.guests.size);
  expect(new Set(guests.map((guest) => guest.type))).toEqual(new Set(['vm', 'lxc']));
});

it('changes nothing unattended without --yes', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  expect(await runCli(['apply', K3S], world.env)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--yes/),
  });
  expect(world.writes()).toEqual([]);
});

it("puts Proxmox's objections on their lines", async () => {
  const { env } = await startWorld();
  const path = specFile(`${readFileSync(K3S, 'utf8')}defaults:\n  storage: fast\n`);
  const result = await runCli(['plan', path, '--json'], env);
  expect(result.status).toBe(1);
  expect(result.json().problems[0]).toMatchObject({
    severity: 'error',
    code: 'storage',
    line: 15,
  });
});

it(
  'goes from a spec to a merged kubeconfig and back, and shows no secret',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const env = { ...world.env, CONSOLE_PASSWORD: 'correct-horse-battery' };
    const ssh = { password: { env: 'CONSOLE_PASSWORD' } };
    const path = specFile(exampleText('kubeadm-minimal', { ssh }));

    const applied = await runCli(['apply', path, '--yes', '--verbose'], env);
    expect(applied).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('plain-general-1: Join the cluster'),
    });
    const output = applied.stdout + applied.stderr;
    expect(output).not.toMatch(/correct-horse|PRIVATE KEY|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/);
    expect(output).not.toContain(env.PROXMOX_VE_API_TOKEN.split('=')[1]);
    if (process.platform !== 'win32') expect(statSync(env.SLIPWAY_HOME).mode & 0o777).toBe(0o700);

    const kubeconfig = () => parse(readFileSync(env.KUBECONFIG, 'utf8'));
    expect(kubeconfig()).toMatchObject({
      'current-context': 'plain',
      clusters: [
        {
          name: 'plain',
          cluster: { server: 'https://192.0.2.70:6443', 'proxy-url': env.SLIPWAY_GUEST_PROXY },
        },
      ],
    });
    expect((await runCli(['plan', path, '--json'], env)).json()).toEqual({
      endpoint: env.PROXMOX_VE_ENDPOINT,
      problems: [],
      changes: [],
    });
    expect((await runCli(['status', path, '--json'], env)).json().state).toBe('ready');

    const copy = join(world.folder, 'copy');
    const merge = [
      'kubeconfig',
      'merge',
      env.KUBECONFIG,
      '--name',
      'other',
      '--server',
      '192.0.2.9',
    ];
    expect((await runCli(merge, { KUBECONFIG: copy })).status).toBe(0);
    expect(parse(readFileSync(copy, 'utf8')).clusters).toMatchObject([
      { name: 'other', cluster: { server: 'https://192.0.2.9:6443' } },
    ]);

    expect((await runCli(['destroy', path, '--yes'], env)).status).toBe(0);
    expect(kubeconfig().contexts ?? []).toEqual([]);
  },
);

it(
  'leaves the kubeconfig alone with --no-merge, until it is asked for',
  { tags: ['e2e'] },
  async () => {
    const { env } = await startWorld();
    expect((await runCli(['apply', KUBEADM, '--yes', '--no-merge'], env)).status).toBe(0);
    expect(existsSync(env.KUBECONFIG)).toBe(false);
    const result = await runCli(['kubeconfig', 'get', KUBEADM, '--name', 'lab', '--json'], env);
    expect(result.json()).toMatchObject({ context: 'lab', outcome: 'added', file: env.KUBECONFIG });
  },
);

it("runs the demo, and touches none of the user's files", { tags: ['e2e'] }, async () => {
  const home = scratchFolder();
  const result = await runCli(['demo', '--yes', '--json'], { HOME: home, USERPROFILE: home });
  expect(result.json()).toMatchObject({
    simulated: true,
    status: { state: 'ready', machines: { length: 5 } },
  });
  expect([existsSync(join(home, '.kube')), existsSync(join(home, '.slipway'))]).toEqual([
    false,
    false,
  ]);
});

it('serves a simulator that another slipway can use', { tags: ['e2e'] }, async () => {
  const { env } = await serveDemo('--stock', '--pve', '8');
  const result = await runCli(['apply', K3S, '--yes', '--json'], env);
  expect(result.json().kubeconfig).toMatchObject({
    context: 'homelab',
    server: 'https://192.0.2.49:6443',
  });
});
