// The workflow of docs/ci.md, step by step, as a GitHub runner would run it.
// @module-tag e2e
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { SMALL } from '../../support/outside';
import { exampleText, scratchFolder, startWorld } from '../../support/world';

const workflow = parse(/^```yaml\n(.*?)^```/ms.exec(readFileSync('docs/ci.md', 'utf8'))![1]);
const job = workflow.jobs.slipway;

function runnerFor(world) {
  const { PROXMOX_VE_ENDPOINT, PROXMOX_VE_FINGERPRINT, PROXMOX_VE_API_TOKEN, ...others } =
    world.env;
  const { privateKey } = generateSshKeyPair('slipway (ci)');
  const contexts = {
    vars: { PROXMOX_VE_ENDPOINT, PROXMOX_VE_FINGERPRINT },
    secrets: { PROXMOX_VE_API_TOKEN, SLIPWAY_SSH_KEY: privateKey.trim(), SOPS_AGE_KEY: '' },
  };
  const evaluated = (env = {}) =>
    Object.fromEntries(
      Object.entries<string>(env).map(([name, text]) => {
        const [, context, key] = /^\$\{\{ (\w+)\.(\w+) \}\}$/.exec(text) ?? [];
        if (context) expect(contexts[context]).toHaveProperty(key);
        return [name, context ? contexts[context][key] : text];
      }),
    );
  const bin = scratchFolder();
  const command = `#!/bin/sh\nexec '${process.execPath}' '${resolve('dist/cli.js')}' "$@"\n`;
  writeFileSync(join(bin, 'slipway'), command, { mode: 0o755 });

  return async (event) => {
    expect(workflow.on).toHaveProperty(event);
    const temp = scratchFolder();
    const files = { GITHUB_ENV: join(temp, 'env'), GITHUB_STEP_SUMMARY: join(temp, 'summary') };
    const read = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
    const steps = job.steps.filter(({ run, name, if: condition }) => {
      const applies = !condition || condition === `github.event_name == '${event}'`;
      return run && name !== 'Install Slipway' && applies;
    });
    let result = { code: 0, stdout: '', stderr: '' };
    for (const step of steps) {
      const exported = read(files.GITHUB_ENV).split('\n').filter(Boolean);
      const env = {
        ...others,
        ...files,
        PATH: bin + delimiter + process.env.PATH,
        RUNNER_TEMP: temp,
        ...Object.fromEntries(exported.map((line) => line.split('='))),
        ...evaluated(job.env),
        ...evaluated(step.env),
      };
      const args = ['--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run];
      result = await promisify(execFile)('bash', args, { cwd: world.folder, env }).then(
        (output) => ({ ...output, code: 0 }),
        (error) => error,
      );
      if (result.code !== 0) break;
    }
    return { ...result, summary: read(files.GITHUB_STEP_SUMMARY) };
  };
}

it.skipIf(process.platform === 'win32')('plans, applies and notices drift', async () => {
  const world = await startWorld();
  const runJob = runnerFor(world);
  const commit = (changes) =>
    writeFileSync(
      join(world.folder, job.env.SPEC),
      exampleText('k3s-minimal', { ...SMALL, ...changes }),
    );

  commit({ controlPlane: { count: 1, storage: 'nowhere' } });
  expect(await runJob('pull_request')).toMatchObject({
    code: 1,
    summary: expect.stringContaining('error'),
  });

  commit({});
  const applied = await runJob('push');
  expect(applied.code, applied.stderr).toBe(0);
  const counts = [...applied.stderr.matchAll(/^\[.*?\] (\d+)\/(\d+) /gm)];
  expect(counts.map(([, done]) => Number(done))).toEqual(counts.map((_, index) => index + 1));
  expect(counts).toHaveLength(Number(counts[0][2]));
  expect(applied.stderr.match(/^\[/gm)).toHaveLength(counts.length);
  // A job with a key of its own would plan to install that.
  expect(await runJob('schedule')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is ready'),
  });

  commit({ k3s: { config: { 'kubelet-arg': ['max-pods=200'] } } });
  const planned = await runJob('pull_request');
  expect(planned.code).toBe(0);
  expect(planned.summary).toContain('k3s.config.kubelet-arg: (none) -> ["max-pods=200"]');
  expect((await runJob('schedule')).code).toBe(3);
});
