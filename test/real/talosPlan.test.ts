// What a plan would say of a machine config that the real talosctl made. No Talos machine runs here.
import { expect, test } from 'vitest';
import { generateConfig, generateSecrets } from '../../src/distributions/talos/generate';
import { keepSecrets } from '../../src/distributions/keptSecrets';
import { asOneMap, talosConfigs } from '../../src/distributions/talos/nodeConfigs';
import { patchesFor } from '../../src/distributions/talos/patches';
import { talosSecrets } from '../../src/distributions/talos/secrets';
import { maskedDifferences, maskedSides } from '../../src/machines/maskedDifferences';
import { quietActivity } from '../../src/support/activity';
import { Toolbox } from '../../src/tools/toolbox';
import { talosCluster } from '../support/talos';
import { folderOf } from './lab/cache';
import { scratchFolder } from './lab/sandbox';

function patched(listenPort, privateKey) {
  const link = { apiVersion: 'v1alpha1', kind: 'WireguardConfig', name: 'wg0' };
  return talosCluster({ talos: { patches: { all: [{ ...link, listenPort, privateKey }] } } });
}

test('only the edited key differs, also beside a secret that must be base64', async () => {
  const home = scratchFolder('talos');
  const env = { SLIPWAY_TOOLS: folderOf('talosctl'), HOME: home };
  const workstation = { home, env, toolbox: new Toolbox({ home, env }) };
  const activity = quietActivity();
  const { cluster, machines } = patched(51820, Buffer.alloc(32, 7).toString('base64'));
  const [machine] = machines;
  const secrets = await generateSecrets(workstation, cluster.version, activity);
  const secretsId = talosSecrets.idOf(secrets);
  await keepSecrets(talosSecrets.path(home, cluster.spec.name, secretsId), secrets);
  const images = { installer: 'example.com/installer:v1' };
  const inputs = { role: machine.role, secrets, images, patches: patchesFor(cluster, machine) };
  const content = asOneMap(await generateConfig(cluster, inputs, workstation, activity));

  const source = { node: { machine, workstation, record: { secretsId } }, activity };
  const edited = patched(51821, '<secret>').cluster;
  const [wanted] = Object.values(await talosConfigs.wanted(edited, [{ content }], source));
  expect(maskedDifferences(content, wanted)).toEqual([
    { key: 'WireguardConfig/wg0.listenPort', from: 51820, to: 51821 },
  ]);

  const shown = JSON.stringify([maskedDifferences(content, {}), maskedSides(content, wanted)]);
  const { machine: own, cluster: shared } = content;
  const keys = [own.ca, shared.ca, shared.aggregatorCA, shared.serviceAccount, shared.etcd.ca];
  const tokens = [own.token, shared.token, shared.secret, shared.secretboxEncryptionSecret];
  for (const secret of [...keys.map(({ key }) => key), ...tokens])
    expect(shown).not.toContain(secret);
});
