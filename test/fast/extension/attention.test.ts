import { expect, test } from 'vitest';
import { attentionRows } from '../../../src/extension/tree/clusterAttention';
import { findClusters } from '../../../src/operations/clusters';
import { overviewOf } from '../../../src/operations/status/overview';
import { listResources } from '../../../src/proxmox/cluster';
import { quietActivity } from '../../../src/support/activity';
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
    [expect.stringMatching(/^Certificates of homelab-general-1 expire soon/), 'slipway.renewCertificates'],
    [`Reboot required on ${WORKER}.`, 'slipway.patchCluster'],
    ['It differs from its spec in 2 changes.', 'slipway.planCluster'],
    ['v1.34.3+k3s1 is available.', 'slipway.upgradeCluster'],
  ]);

  await inProxmox(world, WORKER).power('stop');
  expect(await rowsOf(world, spec)).toContainEqual([
    `${WORKER} is stopped.`,
    'slipway.startCluster',
  ]);
  await inProxmox(world, WORKER).delete();
  expect(await rowsOf(world, spec)).toContainEqual([
    `${WORKER} is not in Proxmox.`,
    'slipway.planCluster',
  ]);
});
