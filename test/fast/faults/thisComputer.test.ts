// Output files, signals, and faults of the user's own computer.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { GraphRun } from '../../../src/engine/run/graph';
import { directDialer } from '../../../src/net/dialer';
import { quietActivity } from '../../../src/support/activity';
import { describeError, SlipwayError } from '../../../src/support/errors';
import { runProgram } from '../../../src/tools/program';
import { writeFiles } from '../../support/addons';
import { runCli, startCli } from '../../support/cli';
import { example, exampleText, scratchFolder, startWorld } from '../../support/world';

const TALOS = {
  distribution: 'talos',
  version: 'v1.12.6',
  api: undefined,
  controlPlane: { count: 1 },
  workers: undefined,
};

function talosSpecIn(folder) {
  writeFiles(folder, { 'lab.slipway.yaml': exampleText('k3s-minimal', TALOS) });
  return join(folder, 'lab.slipway.yaml');
}

it(
  'writes secrets and backups to standard output for -, and never from a damaged file',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    await world.apply(example('k3s-minimal', TALOS));
    const spec = talosSpecIn(world.folder);
    const folder = join(world.env.SLIPWAY_HOME, 'talos');
    const kept = join(folder, readdirSync(folder)[0]);
    const secrets = readFileSync(kept, 'utf8');

    const exported = await runCli(['secrets', 'export', spec, '-'], world.env);
    expect(exported).toMatchObject({ status: 0, stdout: secrets });
    const archive = await buffer(startCli(['backup', spec, '-o', '-'], world.env).stdout);
    expect(gunzipSync(archive).toString()).toContain(secrets);
    expect(existsSync('-')).toBe(false);

    const copy = join(world.folder, 'copy');
    const failure = (text) => ({ status: 1, stderr: expect.stringContaining(text) });
    writeFileSync(kept, '');
    expect(await runCli(['secrets', 'export', spec, copy], world.env)).toMatchObject(
      failure('is empty'),
    );
    writeFileSync(kept, secrets.slice(0, -40));
    expect(await runCli(['secrets', 'export', spec, copy], world.env)).toMatchObject(
      failure('is damaged'),
    );
    expect(await runCli(['backup', spec, '-o', copy], world.env)).toMatchObject(
      failure('is damaged'),
    );
    expect(await runCli(['secrets', 'import', spec, kept], world.env)).toMatchObject(
      failure('nothing was imported'),
    );
    expect(existsSync(copy)).toBe(false);
  },
);

it.each([
  [['backup', '-o', 's3://bucket/x'], 'is not a file on this computer'],
  [['backup', '-o', 'me@nas:backups/x'], 'is not a file on this computer'],
  [['secrets', 'export', 'https://example.com/x'], 'is not a file on this computer'],
  [['backup', '--json', '-o', '-'], 'cannot both go to standard output'],
])('refuses the output of %j', async (args, message) => {
  const command = args.toSpliced(args[0] === 'secrets' ? 2 : 1, 0, talosSpecIn(scratchFolder()));
  expect(await runCli(command)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

describe.skipIf(process.platform !== 'linux')(
  "deletes the ISO with a Talos cluster's secrets",
  () => {
    /** Resolves once the ISO is there. The VM never answers, so the run would not end by itself. */
    async function interruptible(start) {
      const world = await startWorld();
      const { port } = new URL(world.env.SLIPWAY_GUEST_PROXY);
      let isCut = false;
      const proxy = net.createServer((socket) => {
        socket.on('error', () => {});
        isCut ||= world.bootIsos().length > 0;
        if (isCut) socket.destroy();
        else socket.pipe(net.connect(Number(port), '127.0.0.1').on('error', () => {})).pipe(socket);
      });
      await once(proxy.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void proxy.close());
      const guestProxy = new URL(world.env.SLIPWAY_GUEST_PROXY);
      guestProxy.port = proxy.address().port;
      const child = start(talosSpecIn(world.folder), {
        ...world.env,
        SLIPWAY_GUEST_PROXY: guestProxy.href,
      });
      onTestFinished(() => void child.kill('SIGKILL'));
      await vi.waitUntil(() => isCut, { timeout: 90_000 });
      expect(world.bootIsos()).toHaveLength(1);
      return { world, child };
    }

    it.each(['SIGHUP', 'SIGTERM'])(
      'on %s, also when it comes again',
      { tags: ['e2e'] },
      async (signal) => {
        const { world, child } = await interruptible((spec, env) =>
          startCli(['apply', spec, '--yes'], env),
        );
        const again = setInterval(() => child.kill(signal), 20);
        await once(child, 'exit').finally(() => clearInterval(again));
        expect([world.bootIsos(), world.locks()]).toEqual([[], []]);
      },
    );

    it('when its terminal is closed', { tags: ['e2e'] }, async () => {
      // `script` holds the other end of a terminal, which goes away with it.
      const { world, child } = await interruptible((spec, env) =>
        spawn('script', ['-qc', 'exec "$NODE" dist/cli.js apply "$SPEC" --yes', '/dev/null'], {
          env: { PATH: process.env.PATH, ...env, NODE: process.execPath, SPEC: spec },
          stdio: ['pipe', 'ignore', 'ignore'],
        }),
      );
      // The clean-up lasts long enough for the progress to be drawn on the closed terminal.
      const effect = { kind: 'hold-task', until: delay(1500) };
      world.proxmox.addFault({ method: 'DELETE', path: /\/content\//, effect });
      child.kill('SIGKILL');
      await vi.waitFor(() => expect([world.bootIsos(), world.locks()]).toEqual([[], []]), 30_000);
    });
  },
);

describe('a full disk', () => {
  async function failureOf(run) {
    const step = { key: { kind: 'start', target: 'cp-1' }, title: 'a', machine: 'cp-1', run };
    const diagnosis = { explain: async () => new SlipwayError('The diagnosis of cp-1.') };
    return new GraphRun([step], undefined, {}, diagnosis).run().catch(describeError);
  }

  function toolPrinting(text) {
    const args = ['-e', 'console.error(process.argv[1]); process.exit(1)', text];
    const command = { file: process.execPath, args, label: 'talosctl' };
    return () => runProgram(command, { timeoutMs: 60_000 }, quietActivity());
  }

  it('on this computer is not blamed on the machine', async () => {
    const cause = Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    for (const run of [
      () => Promise.reject(cause),
      () => Promise.reject(new SlipwayError('Cannot write a.', { cause })),
      toolPrinting('write /tmp/a: no space left on device'),
    ]) {
      expect(await failureOf(run)).toContain('A disk on this computer is full.');
    }
  });

  it('on a node is not blamed on this computer', async () => {
    const run = toolPrinting('rpc error: code = Unknown desc = no space left on device');
    expect(await failureOf(run)).toContain('The diagnosis of cp-1.');
  });
});

it(
  'names PROXMOX_VE_FINGERPRINT when the certificate is not trusted, or has changed',
  { tags: ['e2e'] },
  async () => {
    const { env } = await startWorld();
    for (const PROXMOX_VE_FINGERPRINT of ['', 'AB'.repeat(32)]) {
      const { stderr } = await runCli(['inventory'], { ...env, PROXMOX_VE_FINGERPRINT });
      expect(stderr).toContain('PROXMOX_VE_FINGERPRINT');
    }
  },
);

it.each([
  ['darwin', true],
  ['linux', false],
])('on %s, EHOSTUNREACH points to the Local Network permission: %s', async (platform, points) => {
  vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
  vi.spyOn(net, 'connect').mockImplementation(() =>
    new net.Socket().destroy(Object.assign(new Error('no route'), { code: 'EHOSTUNREACH' })),
  );
  const advice = await directDialer.dial('127.0.0.1', 9).catch(describeError);
  expect(advice.includes('Privacy & Security > Local Network')).toBe(points);
  expect(advice.includes('firewall')).toBe(!points);
});
