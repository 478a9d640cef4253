// The real cloud-init runs the part of `cloudInit` that came over SSH.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const TOKEN = `never-on-the-iso '"$(touch /ran)`;
const HASH = `$6$salt$${'a'.repeat(86)}`;

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

const output = (line) => lab.outputOf(lab.machine('homelab-cp-1'), line);

test('files, users and commands get their secrets', async () => {
  await lab.saveBesideSpec('token', `${TOKEN}\n`);
  await lab.saveBesideSpec('hash', HASH);
  const token = { $secret: { file: 'token' } };
  const cloudInit = {
    users: [{ name: 'guest', lock_passwd: false, hashed_passwd: { $secret: { file: 'hash' } } }],
    write_files: [
      { path: '/etc/appended', content: 'once', append: true },
      { path: '/etc/token', content: token, permissions: '0600' },
      { path: '/home/guest/token', content: token, owner: 'guest', defer: true },
    ],
    runcmd: [
      'cat /etc/token >>/etc/seen',
      ['sh', '-c', 'printf %s "$1" >/etc/argument', 'sh', token],
    ],
  };
  await lab.useExample('k3s-minimal', {
    api: undefined,
    controlPlane: { count: 1, cloudInit },
    workers: undefined,
  });
  const { stdout, stderr, exitCode } = await lab.attemptSlipway('apply', '--yes', '--verbose');
  expect(exitCode, stderr).toBe(0);
  expect(stdout + stderr).not.toMatch(/never-on-the-iso|cloud-init's module/);

  for (const path of ['/etc/token', '/home/guest/token', '/etc/seen', '/etc/argument'])
    expect(await output(`cat ${path}`), path).toBe(TOKEN);
  expect(await output('stat -c "%a %U" /etc/token /home/guest/token')).toBe('600 root\n644 guest');
  expect(await output('getent shadow guest | cut -d: -f2')).toBe(HASH);
  expect(await output('test ! -e /ran && cat /etc/appended')).toBe('once');
});

test("neither the ISO's user-data nor cloud-init's own files have them", async () => {
  const folders = '/var/lib/cloud /run/cloud-init /run/slipway /var/log';
  expect(await output('cat /var/lib/cloud/instance/user-data.txt')).toContain('/etc/appended');
  // The pattern must not match itself in sudo's log.
  expect(await output(`grep -rl 'never-on-the-is[o]' ${folders} || true`)).toBe('');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});
