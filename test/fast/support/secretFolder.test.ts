import { rmSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { makeSecretFolder } from '../../../src/support/secretFolder';

async function folderWith(temporaryFolder) {
  vi.stubEnv('TMPDIR', temporaryFolder);
  const folder = await makeSecretFolder('slipway-test-').finally(() => vi.unstubAllEnvs());
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

it.runIf(process.platform === 'linux')(
  'keeps secrets in memory where a snapshot fits',
  async () => {
    const { bavail, bsize } = statfsSync('/dev/shm');
    const folder = await folderWith(undefined);
    expect(dirname(folder) === '/dev/shm').toBe(bavail * bsize >= 2 ** 31);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(dirname(await folderWith('/var/tmp'))).toBe('/var/tmp');
  },
);
