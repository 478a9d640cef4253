// @module-tag e2e
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { connectToMachine } from '../../../src/operations/access/ssh';
import { mergeClusterKubeconfig } from '../../../src/operations/kubeconfig/cluster';
import { recoverSecrets } from '../../../src/operations/secrets';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { messagesOf, smallCluster } from '../../support/world';
import { fixture, restore, worldFor } from '../release/fixtures';
import { built, CP, list, moveTo, planRevoke } from './computers';

const FINGERPRINT = `SHA256:${'A'.repeat(43)}`;

function keptOn(world, computer) {
  const folder = join(world.folder, computer, 'talos');
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);
}

function recover(world, spec, file) {
  return world.withSession((session) =>
    recoverSecrets(session, identityOf(spec), file, quietActivity()),
  );
}

it("recovers Talos's secrets with a talosconfig, and says that its nodes have no SSH", async () => {
  const spec = smallCluster({ distribution: 'talos', version: 'v1.12.6', workers: undefined });
  const { world } = await built(spec);
  await world.withSession((session) =>
    mergeClusterKubeconfig(session, identityOf(spec), {}, quietActivity()),
  );
  const file = join(world.folder, 'saved');
  renameSync(world.env.TALOSCONFIG, file);
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll('homelab', 'renamed'));
  moveTo(world, 'desktop');
  expect(messagesOf(await world.plan(spec))).toEqual([expect.stringContaining('secrets recover')]);

  writeFileSync(world.env.TALOSCONFIG, 'contexts: { homelab: { ca: QQ==, crt: QQ==, key: QQ== } }');
  await expect(recover(world, spec)).rejects.toMatchObject({
    evidence: expect.stringContaining('has no context for homelab'),
  });
  await recover(world, spec, file);
  expect(keptOn(world, 'desktop')).toEqual(keptOn(world, 'laptop'));
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });

  const connecting = world.withSession((session) =>
    connectToMachine(session, identityOf(spec), CP),
  );
  await expect(connecting).rejects.toThrow('runs talos, which has no SSH');
  await expect(list(world, spec)).rejects.toThrow('has no SSH');
  expect(messagesOf(await planRevoke(world, spec, FINGERPRINT))).toEqual([
    expect.stringContaining('has no SSH'),
  ]);
}, 300_000);

it("leaves the keys of OKD's nodes to the cluster, and cannot recover its secrets", async () => {
  const released = fixture('okd');
  const { world, spec } = await worldFor(released);
  restore(world, released);
  await expect(recover(world, spec)).rejects.toThrow('do not hold all of its secrets');
  const told = await list(world, spec).then(
    ({ notes }) => notes.join(),
    ({ message }) => message,
  );
  expect(told).toMatch(/manages the SSH keys of its nodes itself.*MachineConfig/);
});
