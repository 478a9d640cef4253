import { once } from 'node:events';
import { expect, it } from 'vitest';
import { runCli, serveDemo } from '../../support/cli';
import { examplePath } from '../../support/world';

const SPEC = examplePath('k3s-minimal');

it('follows the guide to a lost host on the demo', { tags: ['slow'] }, async () => {
  const { env } = await serveDemo();
  async function slipway(...args) {
    const result = await runCli(args, env);
    expect(result.status, result.stderr).toBe(0);
    return result;
  }
  const machinesOnPve3 = async () => {
    const { machines } = (await slipway('status', SPEC, '--json')).json();
    return machines.filter(({ host }) => host === 'pve3');
  };
  await slipway('apply', SPEC, '--yes');
  expect(await machinesOnPve3()).not.toEqual([]);

  const off = await slipway('demo', 'power-off', 'pve3');
  expect(off.stdout).toBe('The simulated host pve3 is powered off.\n');
  await slipway('apply', SPEC, '--lost-host', 'pve3', '--yes', '--allow-delete');

  const on = await slipway('demo', 'power-on', 'pve3', '--json');
  expect(on.json()).toEqual({ host: 'pve3', power: 'on' });
  await slipway('apply', SPEC, '--yes', '--allow-delete');
  expect(await machinesOnPve3()).toEqual([]);
  await slipway('status', SPEC, '--check');
});

it(
  'names the hosts after a typo, and says when the demo has ended',
  { tags: ['e2e'] },
  async () => {
    const { server, env } = await serveDemo();
    expect(await runCli(['demo', 'power-off', 'pve9'], env)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/power off "pve9".*Its hosts are pve1, pve2, pve3\./s),
    });
    server.kill();
    await once(server, 'close');
    expect(await runCli(['demo', 'power-off', 'pve3'], env)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('The demo does not respond.'),
    });
  },
);

it('does nothing in a terminal that is connected to a real Proxmox', async () => {
  const env = { PROXMOX_VE_ENDPOINT: 'https://127.0.0.1:1' };
  expect(await runCli(['demo', 'power-off', 'pve1'], env)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('This terminal is not connected to a demo.'),
  });
});
