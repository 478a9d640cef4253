import { expect, it, onTestFinished, vi } from 'vitest';
import { changeLines } from '../../../src/cli/changeLines';
import { LoggedProgress } from '../../../src/cli/loggedProgress';
import { describeDetail } from '../../../src/operations/planText';
import { runCli } from '../../support/cli';
import { slipway, SMALL } from '../../support/outside';
import { examplePath, smallCluster, startWorld } from '../../support/world';

it('renders without Proxmox, and says so', { tags: ['e2e'] }, async () => {
  const { status, json, stderr } = await runCli(['render', examplePath('k3s-minimal'), '--json']);
  expect([status, stderr]).toEqual([0, expect.stringContaining('Slipway could not read Proxmox')]);
  expect(json().proxmoxRead).toBe(false);
  const { content } = json().machines.at(-1).files.at(-1);
  expect(content).toContain('token: <secret>');

  const unknown = await runCli(['render', examplePath('k3s-minimal'), 'nobody']);
  expect([unknown.status, unknown.stderr]).toEqual([1, expect.stringContaining('homelab-cp-1')]);
});

it(
  'renders one machine with its secrets masked, and fails a check of an absent cluster',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    world.env.S3 = 'hunter2-value';
    const changes = { k3s: { config: { 'etcd-s3-bucket': { $secret: { env: 'S3' } } } } };
    const { stdout, stderr } = await slipway(world, changes, 'render', 'homelab-cp-1');
    expect(stderr).toBe('');
    expect(stdout).toMatch(/==> homelab-cp-1: \S+config.yaml <==[^]*etcd-s3-bucket: <secret>/);
    expect(stdout).not.toMatch(/hunter2|general/);
    expect((await slipway(world, changes, 'status', '--check')).status).toBe(1);
  },
);

it('fails a drift check that could not compare every machine', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  const changes = {
    ...SMALL,
    controlPlane: { hosts: ['pve1'] },
    workers: { a: { hosts: ['pve3'] } },
  };
  await world.apply(smallCluster(changes));
  await world.proxmox.setHostOnline('pve3', false);
  const { status, stderr } = await slipway(world, changes, 'plan', '--exit-code');
  expect([status, stderr]).toEqual([
    1,
    expect.stringContaining('could not compare all of homelab with the spec'),
  ]);
});

it('gives machines with the same change one set of lines', () => {
  const resized = (index, to) => ({
    action: 'update' as const,
    target: `w-${index}`,
    summary: `VM 10${index} on pve${index}: resize it`,
    details: [{ key: 'cpu', from: 2, to }],
  });
  expect(changeLines([resized(1, 4), resized(2, 8), resized(3, 4)])).toEqual([
    ' ~  each of 2 machines  resize it',
    '      On w-1, w-3',
    '      cpu: 2 -> 4',
    ' ~  w-2                 VM 102 on pve2: resize it',
    '      cpu: 2 -> 8',
  ]);
});

it('keeps a value on one line, with the part that differs in view', () => {
  const text = (word) => `${'line\n'.repeat(100)}${word}${'\nmore'.repeat(100)}`;
  const line = describeDetail({ key: 'content', from: text('before'), to: text('after') });
  expect(line).toMatch(/^content: ….*before.*… -> ….*after.*…$/);
  expect(line.length).toBeLessThan(450);
});

it('logs warnings and failures, and what a silent run waits for', () => {
  vi.useFakeTimers();
  const lines = [];
  const write = vi
    .spyOn(process.stderr, 'write')
    .mockImplementation((text) => lines.push(text) > 0);
  onTestFinished(() => {
    write.mockRestore();
    vi.useRealTimers();
  });
  const step = {
    id: 'boot:a',
    key: { kind: 'boot', target: 'a' },
    title: 'Boot',
    machine: 'a',
  } as const;
  const progress = new LoggedProgress(2);
  progress.show({ type: 'started', step });
  progress.show({ type: 'status', step, text: 'Waiting for SSH' });
  vi.advanceTimersByTime(60_000);
  progress.show({ type: 'warning', step, text: 'It is slow' });
  progress.show({ type: 'failed', step, error: new Error('No answer') as never });
  progress.close();
  vi.advanceTimersByTime(120_000);
  expect(lines).toEqual([
    '[1 min] Still running: a: Boot: Waiting for SSH\n',
    '[1 min] Warning a: Boot: It is slow\n',
    '[1 min] Failed a: Boot: No answer\n',
  ]);
});
