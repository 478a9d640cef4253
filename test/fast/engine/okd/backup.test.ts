// @module-tag e2e
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { expect, it } from 'vitest';
import { backUpCluster } from '../../../../src/engine/backup/backup';
import { DATA_CHECKS } from '../../../../src/engine/backup/dataChecks';
import { identityOf } from '../../../../src/spec/identity';
import { quietActivity } from '../../../../src/support/activity';
import { installFolder, okdClusterOf, smallOkd } from '../../../support/okd';
import { scratchFolder, startWorld } from '../../../support/world';

function unpacked(file) {
  const cwd = scratchFolder();
  extract({ file, cwd, sync: true });
  return cwd;
}

function faultOf(bytes) {
  const check = DATA_CHECKS['etcd.tar']();
  for (let start = 0; start < bytes.length; start += 1000)
    check.add(bytes.subarray(start, start + 1000));
  return check.fault();
}

it(
  "backs up with OKD's own script, and leaves nothing on the node",
  { timeout: 300_000 },
  async () => {
    const world = await startWorld();
    const spec = smallOkd();
    await world.apply(spec);
    const backUp = () =>
      world.withSession((session) => backUpCluster(session, identityOf(spec), quietActivity()));
    const leftovers = () => world.onGuest('okd-cp-1', (shell) => shell.run(['ls', '/var/tmp']));

    const { file, holds } = await backUp();
    const archive = unpacked(file);
    expect([holds, readdirSync(archive)]).toEqual([
      'etcd',
      ['backup.json', 'etcd.tar', 'secrets.json'],
    ]);
    expect(readFileSync(join(archive, 'secrets.json'))).toEqual(
      readFileSync(join(installFolder(world), 'secrets.json')),
    );
    expect(readdirSync(unpacked(join(archive, 'etcd.tar')))).toEqual([
      expect.stringMatching(/^snapshot.*\.db$/),
      expect.stringMatching(/^static_kuberesources.*\.tar\.gz$/),
    ]);
    expect(await leftovers()).toBe('');

    const bytes = readFileSync(join(archive, 'etcd.tar'));
    expect(faultOf(bytes)).toBeUndefined();
    expect(faultOf(bytes.subarray(0, -1530))).toContain('not a complete tar');
    expect(faultOf(Buffer.from(bytes).fill(0, 2000, 2001))).toContain("etcd's own checksum");

    okdClusterOf(world).isSettled = false;
    await expect(backUp()).rejects.toMatchObject({
      evidence: expect.stringContaining('operator is progressing'),
    });
    expect(await leftovers()).toBe('');
    expect(readdirSync(join(world.env.SLIPWAY_HOME, 'backups'))).toHaveLength(1);

    rmSync(join(world.env.SLIPWAY_HOME, 'id_ed25519'));
    await expect(backUp()).rejects.toMatchObject({
      evidence: expect.stringContaining('99-master-ssh'),
    });
  },
);
