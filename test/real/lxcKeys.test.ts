// Debian's liblxc reads the raw keys that Slipway adds to a container's config. It starts nothing.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withRawKeys } from '../../src/machines/container/config';
import { attempt } from './lab/programs';
import { scratchFolder } from './lab/sandbox';

const READ_KEYS = `
import json, sys, lxc
container = lxc.Container('unused', sys.argv[1])
if not container.load_config(sys.argv[2]):
    sys.exit('LXC refused the file')
print(json.dumps({key: container.get_config_item(key) for key in sys.argv[3:]}))
`;

/** A confined container's settings, which come before its raw keys. */
const DEFAULTS = [
  'lxc.apparmor.profile = generated',
  'lxc.cap.drop = mac_admin sys_module',
  'lxc.mount.auto = proc:mixed sys:mixed',
];

/** Proxmox hands each raw key on with an equals sign in place of its colon. */
async function load(text: string) {
  const pairs = [...text.matchAll(/^(lxc\.[^:]+):(.*)$/gm)];
  const folder = scratchFolder('liblxc');
  const file = join(folder, 'config');
  const lines = pairs.map(([, key, value]) => `${key} =${value}`);
  await writeFile(file, [...DEFAULTS, ...lines, ''].join('\n'));
  const keys = pairs.map(([, key]) => key);
  return attempt(['/usr/bin/python3', '-c', READ_KEYS, folder, file, ...keys]);
}

const written = withRawKeys('arch: amd64\n');

test('LXC takes the four raw keys, and they override its defaults', async () => {
  const { stdout, stderr } = await load(written);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    'lxc.apparmor.profile': 'unconfined',
    'lxc.cgroup2.devices.allow': ['a'],
    'lxc.cap.drop': '',
    'lxc.mount.auto': 'proc:rw sys:rw',
  });
});

test.each([
  ['key', 'lxc.apparmor.profile', 'lxc.aa_profile'],
  ['mount', 'proc:rw', 'proc:write'],
])('it refuses a wrong %s', async (_what, right, wrong) => {
  const { exitCode, stderr } = await load(written.replace(right, wrong));
  expect(exitCode).toBe(1);
  expect(stderr).toContain('LXC refused the file');
});
