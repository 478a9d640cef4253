// The serial console and the cloud-init tail, on a real guest whose first boot fails.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { tailCloudInit } from '../../src/operations/logs/tail';
import { openConsole } from '../../src/machines/access/terminals';
import { Session } from '../../src/machines/access/session';
import { settingsFrom } from '../../src/machines/access/settings';
import { MINUTE } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import type { Lab } from './lab/lab';
import { scratchFolder } from './lab/sandbox';
import { storyInLab } from './lab/story';

const patiently = { timeout: 2 * MINUTE, interval: 100 };
const password = 'correct horse';

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

function connect(home = lab['home']): Session {
  // The lab's guests are on this network, and need no proxy.
  const env = { ...lab.simulator.env, SLIPWAY_GUEST_PROXY: '', SLIPWAY_HOME: home };
  const session = new Session(settingsFrom(env));
  onTestFinished(() => session.close());
  return session;
}

async function tail(home?: string) {
  const [lines, routes] = [[], []];
  const verdict = await tailCloudInit(connect(home), lab.machines()[0], {
    onLine: (line) => lines.push(line),
    onRoute: (_, route) => routes.push(route),
  });
  return { lines, routes, verdict };
}

test('a cloud-init run that fails is followed live, and shows its cause', async () => {
  const file = join(scratchFolder('secret'), 'password');
  await writeFile(file, password);
  await lab.useExample('k3s-minimal', {
    api: undefined,
    workers: undefined,
    controlPlane: { count: 1, cloudInit: { runcmd: [['apt-get', 'install', 'nosuchpackage']] } },
    ssh: { password: { file } },
  });
  const isRunning = () => lab.simulator.state.guests.get(lab.machines()[0]?.vmid)?.startedAt;
  const [{ lines, verdict }] = await Promise.all([
    expect
      .poll(isRunning, patiently)
      .toBeDefined()
      .then(() => tail()),
    lab.slipway('apply', '--yes'),
  ]);

  expect(verdict.summary).toMatch(/^cloud-init failed on homelab-cp-1, in scripts.user\.$/);
  expect(verdict.cause).toContain('E: Unable to locate package nosuchpackage');
  expect(lines.filter((line) => line.includes("running 'init' at"))).toHaveLength(1);
  expect(lines.filter((line) => line.includes('nosuchpackage'))).toHaveLength(1);
});

test('after a boot without cloud-init, the agent still gives the verdict', async () => {
  await lab.reboot(lab.machines()[0]);
  expect((await lab.ssh(lab.machines()[0], 'cloud-init status')).stdout).toContain('disabled');
  const { routes, verdict } = await tail(scratchFolder('keyless'));
  expect(routes.at(-1)).toBe('agent');
  expect(verdict.cause).toContain('E: Unable to locate package nosuchpackage');
});

test('a user logs in over the serial console and runs a command', async () => {
  let screen = '';
  const terminal = await openConsole(connect(), lab.machines()[0], {
    size: { columns: 80, rows: 24 },
    onData: (text) => (screen += text),
    onNotice: (text) => (screen += text),
  });
  onTestFinished(() => terminal.close());
  async function type(line, expected) {
    screen = '';
    terminal.write(`${line}\r`);
    await expect.poll(() => screen, patiently).toContain(expected);
  }
  await type('', 'homelab-cp-1 login:');
  await type('slipway', 'Password:');
  await type(password, 'slipway@homelab-cp-1:~$');
  await type('echo "$(id -un) é😀 $((6 * 7))"', 'slipway é😀 42');
});
