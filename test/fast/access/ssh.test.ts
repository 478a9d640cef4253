// @module-tag e2e
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { writeRecord } from '../../../src/machines/record';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { runCli } from '../../support/cli';
import { exampleText, smallCluster } from '../../support/world';
import { built, CP } from './computers';

it('runs a command with its input, output and exit status, on the right machine only', async () => {
  const alone = { api: undefined, controlPlane: { count: 1 }, workers: undefined };
  const { world, laptop } = await built(smallCluster(alone));
  const path = join(world.folder, 'one.slipway.yaml');
  writeFileSync(path, exampleText('k3s-minimal', alone));
  const ssh = (...args) => runCli(['ssh', path, ...args], world.env);

  const bytes = Buffer.from([0, 255, 10, 128, 13]);
  const child = spawn(process.execPath, ['dist/cli.js', 'ssh', path, CP, '--', 'cat'], {
    env: world.env,
  });
  child.stdin.end(bytes);
  expect(await Promise.all([buffer(child.stdout), once(child, 'close')])).toEqual([
    bytes,
    [0, null],
  ]);

  const script = 'echo "a  b"; echo oops >&2; exit 7';
  expect(await ssh(CP, '--', 'sh', '-c', script)).toMatchObject({
    status: 7,
    stdout: 'a  b\n',
    stderr: 'oops\n',
  });
  const asJson = await ssh(CP, '--json', '--', script);
  expect(asJson.json()).toEqual({ exitCode: 7, stdout: 'a  b\n', stderr: 'oops\n' });
  expect((await runCli(['access', 'list', path], world.env)).stdout).toContain(
    `${laptop}  slipway, this computer`,
  );

  const record = world.record(CP);
  const hostKey = generateSshKeyPair('').publicKey;
  const description = writeRecord({ ...record, ssh: { ...record.ssh, hostKey } });
  world.proxmox.changeGuest(record.vmid, { description });
  const refused = await ssh(CP, '--json', '--', 'true');
  expect(refused.json().error.code).toBe('host-key-mismatch');
});
