// @module-tag e2e
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attentionRows } from '../../../src/extension/tree/clusterAttention';
import { findClusters } from '../../../src/operations/clusters';
import { readBackups } from '../../../src/operations/status/backups';
import { overviewOf } from '../../../src/operations/status/overview';
import { listResources } from '../../../src/proxmox/cluster';
import { quietActivity } from '../../../src/support/activity';
import { ageKey } from '../../support/archives';
import { startS3 } from '../../support/s3';
import { smallCluster, startWorld } from '../../support/world';
import { inProxmox } from '../engine/dayTwo/helpers';

const WORKER = 'homelab-general-1';

/** Each row's text, with the command that a click on it runs. */
function rowsOf(world, spec, asksForReleases = false) {
  return world.withSession(async (session) => {
    const [found] = await findClusters(session, await listResources(session.client));
    const options = { maxAgeMs: 0, specFile: { spec, specFolder: world.folder }, asksForReleases };
    const readiness = await overviewOf(session, found, options, quietActivity());
    const rows = attentionRows({ kind: 'cluster', cluster: { ...found, readiness } }, []);
    return rows.map(({ text, remedy }) => [text, remedy?.command]);
  });
}

test('each thing that a cluster needs has a row, which runs its remedy', async () => {
  const world = await startWorld();
  const version = 'v1.34.1+k3s1';
  const spec = smallCluster({ version });
  await world.apply(spec);
  expect(await rowsOf(world, spec)).toEqual([]);

  world.guests.guest(WORKER).files.put('/run/reboot-required', '');
  await world.guests.ageCertificates(WORKER, { days: 300 });
  const larger = smallCluster({ version, defaults: { memory: '6GiB' } });
  expect(await rowsOf(world, larger, true)).toEqual([
    [
      expect.stringMatching(/^Certificates of homelab-general-1 expire soon/),
      'slipway.renewCertificates',
    ],
    [`Reboot required on ${WORKER}.`, 'slipway.patchCluster'],
    ['The cluster differs from its spec by 2 changes.', 'slipway.planCluster'],
    ['v1.34.3+k3s1 is available.', 'slipway.upgradeCluster'],
  ]);

  await inProxmox(world, WORKER).power('stop');
  expect(await rowsOf(world, spec)).toContainEqual([
    `${WORKER} is stopped.`,
    'slipway.startCluster',
  ]);
  await inProxmox(world, WORKER).delete();
  expect(await rowsOf(world, spec)).toContainEqual([
    `${WORKER} is missing from Proxmox.`,
    'slipway.planCluster',
  ]);
});

// Reading them may run sops, which may ask for a PIN or a touch.
test("the view lists the bucket each time, but reads the bucket's keys only afresh", async () => {
  const [world, s3, key] = [await startWorld(), await startS3(), await ageKey()];
  Object.assign(world.env, s3.env);
  const file = join(world.folder, 'key');
  const backup = { encryptTo: [key.recipient], s3: { ...s3.settings, secretKey: { file } } };
  const specFile = { spec: smallCluster({ backup }), specFolder: world.folder };
  await world.withSession(async (session) => {
    const notesOf = async (maxAgeMs) => {
      const question = { name: 'homelab', machines: [], specFile, maxAgeMs };
      return (await readBackups(session, question, quietActivity())).notes.join();
    };
    expect(await notesOf(Infinity)).toContain(file);
    writeFileSync(file, s3.env.S3_SECRET_KEY);
    expect(await notesOf(Infinity)).toContain(file);
    expect(await notesOf(0)).toBe('');
    rmSync(file);
    expect(await notesOf(Infinity)).toBe('');
    expect(s3.calls).toHaveLength(2);
  });
});
